package zkstore

import (
	"context"
	"errors"
	"fmt"
	"time"

	"example.com/zklock/internal/lock"
	"example.com/zklock/zkstore/internal/commit"
	"example.com/zklock/zkstore/internal/holders"
	"example.com/zklock/zkstore/internal/wire"
)

// Release ends the lease of the holder that has the token, and returns who it was.
// It goes on if the caller hangs up.
func (s *Store) Release(caller context.Context, req lock.Release) (lock.Holder, error) {
	ctx, cancel := s.uninterrupted(caller)
	defer cancel()
	return serve(ctx, s, s.limits.renewsAndReleases, func() (lock.Holder, error) {
		dir := s.tree.Dir(req.Name)
		var lost error // of a deletion that may have been applied
		for attempt := 0; ; attempt++ {
			h, err := s.findHolder(ctx, dir, req.Token)
			if err != nil && lost != nil {
				// If the holder is gone, that may be our doing or the end of its lease.
				_ = s.expirer.Clear(ctx, dir) // ZooKeeper reaps whatever is left
				return lock.Holder{}, fmt.Errorf("%w, and then: %s", lost, err.Error())
			}
			if err != nil {
				return lock.Holder{}, err
			}
			if err := req.Check(h.Holder); err != nil {
				return lock.Holder{}, err
			}
			outcome := s.deleteHolder(ctx, h)
			if outcome.Status == commit.Applied {
				s.holders.Forget(dir, h.Token)
				s.expirer.Forget(dir, h.Node)
				return h.Holder, nil
			}
			if outcome.Status == commit.Unknown {
				lost = outcome.Err
			}
			if err := s.prepareRetry(ctx, attempt, h, outcome); err != nil {
				return lock.Holder{}, err
			}
		}
	})
}

// deleteHolder deletes a holder's node, and the container if that leaves it empty.
func (s *Store) deleteHolder(ctx context.Context, h holders.Found) commit.Outcome {
	steps := []wire.Op{wire.Delete(h.Path(), h.Stat.Version), wire.Delete(string(h.Dir), wire.AnyVersion)}
	if h.Alone && !s.queues.Busy(h.Dir) {
		txn := commit.Txn{Steps: steps, Key: h.Path()}
		pending := s.leases.Ride(txn)
		if pending == nil {
			pending = s.reader.Submit(txn)
		}
		if outcome := pending.Wait(ctx); outcome.Status != commit.NotSent && !errors.Is(outcome.Err, wire.ErrNotEmpty) {
			return outcome
		}
	}
	// The reader's own write makes its next read current. So of those who leave
	// together, the last finds the container empty.
	outcome := s.reader.Submit(commit.Txn{Steps: steps[:1], Key: h.Path()}).Wait(ctx)
	if outcome.Status == commit.Applied && !s.queues.Busy(h.Dir) {
		_ = s.expirer.Clear(ctx, h.Dir) // ZooKeeper reaps whatever is left
	}
	return outcome
}

// uninterrupted keeps the caller's deadline, up to the store's timeout, but ignores
// its hanging up.
func (s *Store) uninterrupted(caller context.Context) (context.Context, context.CancelFunc) {
	if deadline, ok := caller.Deadline(); ok && time.Until(deadline) < s.cfg.Timeout {
		return context.WithDeadline(context.WithoutCancel(caller), deadline)
	}
	return context.WithTimeout(context.WithoutCancel(caller), s.cfg.Timeout)
}
