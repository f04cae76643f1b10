package zkstore

import (
	"context"
	"errors"
	"time"

	"example.com/zklock/internal/lock"
	"example.com/zklock/zkstore/internal/commit"
	"example.com/zklock/zkstore/internal/holders"
	"example.com/zklock/zkstore/internal/layout"
	"example.com/zklock/zkstore/internal/retry"
	"example.com/zklock/zkstore/internal/wire"
)

// Renew restarts the lease of the holder that has the token.
func (s *Store) Renew(ctx context.Context, req lock.Renewal) (lock.Lease, error) {
	return serve(ctx, s, s.limits.renewsAndReleases, func() (lock.Lease, error) {
		dir := s.tree.Dir(req.Name)
		for attempt := 0; ; attempt++ {
			h, err := s.findHolder(ctx, dir, req.Token)
			if err != nil {
				return lock.Lease{}, err
			}
			if err := req.Check(h.Holder); err != nil {
				return lock.Lease{}, err
			}
			if req.TTL != 0 && req.TTL != h.TTL {
				return lock.Lease{}, lock.Errorf(lock.InvalidRequest,
					"ttl_seconds is fixed at the grant, at %g; leave it out, or release and acquire anew", h.TTL.Seconds())
			}
			renewed, outcome := s.extendLease(ctx, h)
			if outcome.Status == commit.Applied {
				return lock.Lease{Name: req.Name, Holder: renewed}, nil
			}
			if err := s.prepareRetry(ctx, attempt, h, outcome); err != nil {
				return lock.Lease{}, err
			}
		}
	})
}

// extendLease replaces a holder's node with one on a newer session. A renewal, a
// release and an expiry that race all delete the same node, so exactly one wins.
//
// The new lease starts now, which is after the old node was seen. Counting from the
// request's arrival would let a delayed duplicate move it back to an older session.
func (s *Store) extendLease(ctx context.Context, h holders.Found) (lock.Holder, commit.Outcome) {
	if h.Node.Kind == layout.Format1Holder {
		return s.extendInPlace(ctx, h.Holding)
	}
	next := h.Node.Renewed(h.Token)
	outcome := s.leases.Commit(ctx, commit.Txn{
		Steps: []wire.Op{wire.Create(h.Dir.Child(next.Name), h.Data, wire.Ephemeral), wire.Delete(h.Path(), h.Stat.Version)},
		Key:   h.Path(),
		Lease: commit.Lease{TTL: next.TTL},
	})
	if outcome.Status == commit.Applied {
		s.expirer.Forget(h.Dir, h.Node)
		h.Holding = h.Record.Holding(h.Dir, next, h.Data, wire.Stat{Mtime: time.Now()})
		s.remember(h)
	}
	return h.Holder, outcome
}

// remember notes a node that this replica has just written.
func (s *Store) remember(h holders.Found) {
	s.holders.Put(h)
	s.expirer.Track(h.Dir, h.Node)
}

// findHolder returns the holder that has the token. It may have just gone.
func (s *Store) findHolder(ctx context.Context, dir layout.Dir, token lock.Token) (holders.Found, error) {
	h, err := s.holders.Find(ctx, dir, token)
	if errors.Is(err, holders.ErrNotHolder) {
		return h, lock.Errorf(lock.NotHolder,
			"token %d does not hold %q: it expired, was released or never did; stop the work that it protects, and acquire anew",
			token, dir.Name())
	}
	if err != nil {
		return h, err
	}
	return h, h.CheckUnderstood()
}

// prepareRetry follows a write to a holder's node that was not applied, or may not
// have been. If it returns nil, findHolder now gives a better answer than before.
func (s *Store) prepareRetry(ctx context.Context, attempt int, h holders.Found, outcome commit.Outcome) error {
	if commit.Final(outcome.Err) {
		return outcome.Err
	}
	if retry.Pause(ctx, attempt) != nil {
		return s.servers.Explain(outcome.Err)
	}
	if outcome.Status == commit.NotSent {
		return nil
	}
	if outcome.Status == commit.Rejected {
		s.holders.Missed()
	}
	s.holders.Forget(h.Dir, h.Token)
	return s.reader.Barrier(ctx)
}
