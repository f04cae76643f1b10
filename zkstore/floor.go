package zkstore

import (
	"context"
	"errors"
	"sync"

	"example.com/zklock/internal/lock"
	"example.com/zklock/zkstore/internal/session"
	"example.com/zklock/zkstore/internal/wire"
)

// floor keeps tokens rising when the ensemble does not. A write's zxid is above
// every zxid that was known before it was sent, unless the ensemble has been
// wiped or restored.
type floor struct {
	mu      sync.Mutex
	highest int64 // the highest zxid seen, or --min-token; fixed while behind
	seen    bool  // highest came from the ensemble itself
	proven  bool  // the latest write that we checked was above the floor
	behind  int64 // the zxid that showed the ensemble to be behind, or 0
}

func (f *floor) mark() int64 {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.highest
}

// raise takes note of a zxid seen some time ago.
func (f *floor) raise(zxid int64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if zxid > f.highest && f.behind == 0 {
		f.highest, f.seen = zxid, true
	}
}

func (f *floor) state() (proven, behind bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.proven, f.behind != 0
}

// checkZxid judges a write that was sent after the floor stood at mark.
func (s *Store) checkZxid(mark, zxid int64) error {
	f := &s.floor
	f.mu.Lock()
	defer f.mu.Unlock()
	// Other replicas may have issued higher tokens than we saw, so catching up
	// within the epoch is not enough.
	if zxid > mark && (f.behind == 0 || zxid > f.highest && (!f.seen || zxid>>32 > f.highest>>32)) {
		if f.behind != 0 {
			s.log.Info().Int64("zxid", zxid).Msg("the ensemble is past the old tokens; granting again")
			s.treeReady.Store(false)
		}
		f.highest, f.seen, f.proven, f.behind = max(f.highest, zxid), true, true, 0
		return nil
	}
	err := lock.Errorf(lock.Unavailable,
		"ZooKeeper is at zxid %d, but tokens up to %d may have been issued, so it was wiped or restored and nothing is granted; "+
			"restart it with an epoch above %d, as docs/recovery.md describes", zxid, f.highest, f.highest>>32)
	if f.behind == 0 {
		s.log.Error().Int64("highest_token", f.highest).Msg(err.Detail)
	}
	f.proven, f.behind = false, zxid
	return err
}

// checkFloor returns once the ensemble is believed to be above the floor, so
// that a holder with too low a token is not even created.
func (s *Store) checkFloor(ctx context.Context) error {
	if proven, _ := s.floor.state(); proven {
		return nil
	}
	return s.probeFloor(ctx)
}

// probeFloor makes a write on a lease session. The replica's own session cannot:
// servers refuse a client that has seen a later zxid than theirs.
func (s *Store) probeFloor(ctx context.Context) error {
	_, err := s.probes.Do(ctx, struct{}{}, func() (struct{}, error) {
		ctx, cancel := s.step()
		defer cancel()
		for ttl, attempt := lock.DefaultTTL, 0; ; attempt++ {
			probe, mark := s.leases.Begin(ttl), s.floor.mark()
			commit, err := probe.Write(ctx, func(session.Credentials) []wire.Op { return []wire.Op{wire.Check("/")} })
			probe.Discard()
			if commit.Zxid != 0 {
				return struct{}{}, s.checkZxid(mark, commit.Zxid)
			}
			if clamped, ok := errors.AsType[*session.ClampedError](err); ok {
				ttl = clamped.Given
			}
			if pause(ctx, attempt) != nil {
				return struct{}{}, err
			}
		}
	})
	return err
}

// patrolFloor notices a wipe, or its repair, without waiting for a request.
func (s *Store) patrolFloor() {
	s.floor.raise(s.conn.SeenZxid())
	if proven, _ := s.floor.state(); !proven || !s.conn.Connected() && s.floor.mark() > 0 {
		_ = s.probeFloor(s.life) // it logs what it finds
	}
}
