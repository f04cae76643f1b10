package zkstore

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"example.com/zklock/internal/clock"
	"example.com/zklock/internal/lock"
	"example.com/zklock/zkstore/internal/coalesce"
	"example.com/zklock/zkstore/internal/commit"
	"example.com/zklock/zkstore/internal/layout"
	"example.com/zklock/zkstore/internal/setup"
	"example.com/zklock/zkstore/internal/tokenfloor"
	"example.com/zklock/zkstore/internal/wire"
)

// probes are the writes that only find out whether locks can be granted.
type probes struct {
	floor, grant coalesce.Group[struct{}, struct{}]
}

// Ready succeeds if a quorum stores a write now, and this replica could grant a lock.
func (s *Store) Ready(ctx context.Context) error {
	err := s.checkFloor(ctx)
	if err == nil {
		err = s.ensureTree(ctx)
	}
	if err == nil {
		err = s.reader.Barrier(ctx)
	}
	if err == nil {
		_, err = s.probes.grant.Do(ctx, struct{}{}, func() (struct{}, error) { return struct{}{}, s.probeGrant() })
	}
	return s.explain(err)
}

// probeGrant creates and deletes an ephemeral node on a lease session. That takes
// what a barrier does not: a new connection, and room in any quota.
func (s *Store) probeGrant() error {
	ctx, cancel := s.backgroundContext()
	defer cancel()
	path := s.tree.Root + "/" + layout.IgnoredPrefix + rand.Text()
	data := layout.Record{AtMillis: time.Now().UnixMilli()}.Encode() // the least that a grant adds to a quota of bytes
	err := s.leases.Probe(ctx, []wire.Op{wire.Create(path, data, wire.Ephemeral), wire.Delete(path, wire.AnyVersion)})
	if err == nil || commit.Final(err) {
		return err
	}
	return &lock.Error{
		Code:   lock.Unavailable,
		Detail: "this replica reaches ZooKeeper, but cannot open a session for new leases; check its open files, its network and maxClientCnxns",
		Cause:  err,
	}
}

// checkFloor returns once the ensemble is believed to be above the token floor, so
// that a holder with too low a token is not even created.
func (s *Store) checkFloor(ctx context.Context) error {
	if s.floor.State() == tokenfloor.Above {
		return nil
	}
	_, err := s.probes.floor.Do(ctx, struct{}{}, func() (struct{}, error) {
		ctx, cancel := s.backgroundContext()
		defer cancel()
		mark := s.floor.Mark()
		zxid, err := s.reader.NextZxid(ctx)
		if err == nil {
			err = s.floor.Check(mark, zxid)
		}
		return struct{}{}, err
	})
	return err
}

// ensureTree stops the store if the tree is in a format that it must not touch.
func (s *Store) ensureTree(ctx context.Context) error {
	err := s.setup.Ensure(ctx)
	if _, foreign := errors.AsType[*setup.FormatError](err); foreign {
		s.end(err)
	}
	return err
}

// setUpEagerly finds an unusable tree without waiting for a first request.
func (s *Store) setUpEagerly() {
	for {
		err := s.ensureTree(s.life)
		if err == nil {
			s.cfg.Log.Info().Str("root", s.tree.Root).Msg("ZooKeeper is ready")
		}
		if err == nil || s.life.Err() != nil {
			return
		}
		s.cfg.Log.Warn().Err(err).Msg("waiting for ZooKeeper; requests get 503 until it has a quorum")
		_ = clock.Sleep(s.life, time.Second) // the next attempt notices an ended life
	}
}
