package zkstore

import (
	"context"
	"errors"
	"fmt"

	"example.com/zklock/internal/lock"
	"example.com/zklock/zkstore/internal/session"
	"example.com/zklock/zkstore/internal/wire"
)

// Release ends the lease of the holder that has the token, and returns who it was.
func (s *Store) Release(caller context.Context, req lock.Release) (lock.Holder, error) {
	if err := s.admit(caller, &s.upkeep, false); err != nil {
		return lock.Holder{}, err
	}
	defer s.upkeep.leave()
	ctx, cancel := s.uninterrupted(caller)
	defer cancel()
	h, crowded, err := s.findHolder(ctx, req.Name, req.Token)
	if err != nil {
		return lock.Holder{}, err
	}
	if err := req.Check(h.Holder); err != nil {
		return lock.Holder{}, err
	}
	err = s.removeHolder(ctx, h, crowded)
	if errors.Is(err, wire.ErrNoNode) {
		return lock.Holder{}, notHolder(req.Name, req.Token)
	}
	if err != nil {
		return lock.Holder{}, err
	}
	s.hints.Remove(h.Token)
	if l := s.lines.find(h.dir); l != nil {
		l.deleted(h.node)
	}
	// Letting a short session expire costs the same write as closing it, and no
	// connection. An hour's worth of long ones would pile up.
	if h.TTL > session.MaxReusableTTL {
		s.chores.start(s.life, s.cfg.Timeout, func(ctx context.Context) error {
			s.leases.End(ctx, h.creds)
			return nil
		})
	}
	return h.Holder, nil
}

// removeHolder deletes a holder, through its own session if that is connected
// to the leader, and then frees the session for another grant.
func (s *Store) removeHolder(ctx context.Context, h holding, crowded bool) (err error) {
	var via remover = s.conn
	if entry := s.keeper.checkOut(h.Token); entry != nil {
		defer func() { s.keeper.checkIn(entry, err == nil || errors.Is(err, wire.ErrNoNode)) }()
		if entry.session.Warm() && entry.session.Fresh() {
			via = leaseRemover{entry.session}
		}
	}
	return s.remove(ctx, via, h.dir, h.node, wire.AnyVersion, crowded)
}

// remover is a session of either kind that can delete.
type remover interface {
	reader
	Delete(ctx context.Context, path string, version int32, parents ...string) error
}

// leaseRemover deletes unconditionally, whatever version it is given.
type leaseRemover struct{ *session.Session }

func (r leaseRemover) Delete(ctx context.Context, path string, _ int32, parents ...string) error {
	ops := []wire.Op{wire.Delete(path)}
	for _, parent := range parents {
		ops = append(ops, wire.Delete(parent))
	}
	_, err := r.Write(ctx, func(session.Credentials) []wire.Op { return ops })
	if errors.Is(err, session.ErrRefused) {
		return wire.ErrLost // so that the replica's session takes over
	}
	return err
}

// remove deletes a node, and its container if that leaves it empty. ZooKeeper
// reaps only 167 containers a second, so it is just the backstop for crashes.
// crowded is a hint that the container has other children.
//
// It returns wire.ErrNoNode only if the node was gone before we tried.
func (s *Store) remove(ctx context.Context, via remover, dir string, n node, version int32, crowded bool) error {
	var lost error
	for attempt := 0; ; attempt++ {
		var parents []string
		if !crowded {
			parents = []string{dir}
		}
		err := via.Delete(ctx, n.path(dir), version, parents...)
		switch {
		case errors.Is(err, wire.ErrNotEmpty):
			crowded = true
		case errors.Is(err, wire.ErrLost):
			if lost, via = err, s.conn; pause(ctx, attempt) != nil {
				return err
			}
		case errors.Is(err, wire.ErrNoNode) && lost != nil:
			// Our first attempt may have deleted it, or its lease may have ended.
			removeIfEmpty(ctx, via, dir)
			return fmt.Errorf("the node is gone, perhaps by our own doing: %w", lost)
		default:
			if err == nil && crowded {
				removeIfEmpty(ctx, via, dir) // the others may have left meanwhile
			}
			return err
		}
	}
}

// removeIfEmpty reads through the session that has just written, so that of
// those who leave together, the last sees the container empty.
func removeIfEmpty(ctx context.Context, via remover, dir string) {
	if _, stat, err := via.Get(ctx, dir); err == nil && stat.NumChildren == 0 {
		_ = via.Delete(ctx, dir, wire.AnyVersion) // a newcomer may beat us to it
	}
}
