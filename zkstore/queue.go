package zkstore

import (
	"context"
	"errors"
	"time"

	"example.com/zklock/internal/lock"
	"example.com/zklock/zkstore/internal/wire"
)

var (
	// errWaitOver means that the wait ended with somebody still ahead.
	errWaitOver = errors.New("the wait is over")
	// errMustQueue means that the lock has others, and that the request may go behind them.
	errMustQueue = errors.New("the lock has a queue")
)

// queue takes a place behind the lock's other nodes, and waits for its turn.
// It returns errAgain if the place was lost.
func (s *Store) queue(caller context.Context, req lock.Request) (lock.Lease, error) {
	ctx, cancel := s.untilDrained(caller)
	defer cancel()
	if err := context.Cause(ctx); err != nil {
		return lock.Lease{}, err
	}
	w, err := s.newWaiter(req)
	if err != nil {
		return lock.Lease{}, err
	}
	var lease lock.Lease
	if err = w.join(ctx); err == nil {
		lease, err = w.await(ctx)
	}

	last, cancel := s.uninterrupted(caller)
	defer cancel()
	left := w.leave(last)
	switch {
	case err == nil:
		return lease, nil
	case left != nil:
		return lock.Lease{}, left
	case errors.Is(err, errWaitOver):
		return lock.Lease{}, s.refuseHeld(last, req.Name)
	case ctx.Err() != nil:
		return lock.Lease{}, context.Cause(ctx)
	}
	return lock.Lease{}, err
}

// await follows the grant rule until it is the waiter's turn. It sits out
// trouble with ZooKeeper for as long as ctx lasts, keeping its place.
func (w *waiter) await(ctx context.Context) (lock.Lease, error) {
	over := time.NewTimer(time.Until(w.req.Arrived.Add(w.req.Wait)))
	defer over.Stop()
	for misses, failures := 0, 0; ; {
		blocker, listed := w.line.blocker(w.node)
		var err error
		switch {
		case !listed || misses >= w.line.readsPerListing():
			misses, blocker, err = 0, nil, w.list(ctx)
		case blocker == nil:
			return w.claim(ctx)
		case blocker.holds && blocker.Repeats(w.node.Place):
			var lease lock.Lease
			if lease, err = w.adopt(ctx, *blocker); !errors.Is(err, wire.ErrNoNode) {
				return lease, err
			}
		default:
			if err = w.outlast(ctx, *blocker, over.C); err == nil {
				misses = 0
			}
		}
		switch {
		case err == nil:
		case blocker != nil && errors.Is(err, wire.ErrNoNode):
			w.line.deleted(*blocker)
			misses++
		case errors.Is(err, errAgain), errors.Is(err, errWaitOver), errors.Is(err, errForeignNode), pause(ctx, failures) != nil:
			return lock.Lease{}, err
		default:
			failures++
		}
	}
}

// list gets a listing that has the waiter's own node. Only such a listing is
// known to have every node ahead of it.
func (w *waiter) list(ctx context.Context) error {
	for current := false; ; current = true {
		if current {
			if err := w.store.barrier(ctx); err != nil {
				return err
			}
		}
		if err := w.store.relist(ctx, w.line); err != nil {
			return err
		}
		if _, listed := w.line.blocker(w.node); listed {
			return nil
		}
		if current {
			return errAgain
		}
	}
}

// outlast waits for a node to go. A child watch on it fires for nothing else,
// so renewals wake nobody.
func (w *waiter) outlast(ctx context.Context, blocker node, over <-chan time.Time) error {
	watch, err := w.store.conn.Watch(ctx, blocker.path(w.line.dir))
	if err != nil {
		return err
	}
	w.line.exists(blocker)
	select {
	case <-watch.Fired:
		if watch.Deleted && blocker.holds { // of a waiter, only a read may tell; see line.deleted
			w.line.deleted(blocker)
		}
		return nil
	case <-over:
		return errWaitOver
	case <-w.expiry:
		return errAgain
	case <-ctx.Done():
		return ctx.Err()
	}
}

// adopt takes over the grant that an earlier attempt of this request got.
func (w *waiter) adopt(caller context.Context, holder node) (lock.Lease, error) {
	ctx, cancel := context.WithTimeout(caller, w.store.cfg.Timeout)
	defer cancel()
	h, err := readHolding(ctx, w.store.conn, w.line.dir, holder)
	if err != nil {
		return lock.Lease{}, err
	}
	return w.store.adopt(ctx, w.req, h)
}

// claim turns the waiter into a holder, on a lease that starts now.
func (w *waiter) claim(ctx context.Context) (lock.Lease, error) {
	for attempt := 0; ; attempt++ {
		lease, err := w.swap(ctx)
		gone := errors.Is(err, wire.ErrNoNode) || errors.Is(err, wire.ErrNodeExists)
		switch {
		case gone && w.doubtful:
			return lock.Lease{}, errors.New("a grant whose reply was lost may have arrived late")
		case gone:
			return lock.Lease{}, errAgain
		case !errors.Is(err, errAgain) && !errors.Is(err, context.DeadlineExceeded) && !errors.Is(err, errOverloaded), w.granted:
			return lease, err
		}
		if err := pause(ctx, attempt); err != nil {
			return lock.Lease{}, err
		}
	}
}

// swap creates the holder and deletes the waiter in one transaction, so that a
// waiter that has lost its place cannot be granted. The holder takes the
// waiter's id, which lets those behind follow the place without a listing.
func (w *waiter) swap(caller context.Context) (lock.Lease, error) {
	if err := caller.Err(); err != nil {
		return lock.Lease{}, err
	}
	// Thousands of readers may wake at once.
	if err := w.store.admit(caller, &w.store.acquires, true); err != nil {
		return lock.Lease{}, err
	}
	defer w.store.acquires.leave()
	ctx, cancel := w.store.uninterrupted(caller)
	defer cancel()
	g := w.store.newGrant(w.req)
	defer g.finish()
	err := g.write(ctx, w.node.id, func(data []byte) []wire.Op {
		return []wire.Op{
			wire.Create(w.node.asHolder().path(g.dir), data, wire.Ephemeral, w.store.acl),
			wire.Delete(w.node.path(g.dir)),
		}
	})
	w.doubtful = w.doubtful || g.replyLost
	if err != nil {
		return lock.Lease{}, err
	}
	w.granted = true
	return g.deliver(caller)
}

// refuseHeld makes the 409 that ends a wait. Waits that end together share its reads.
func (s *Store) refuseHeld(ctx context.Context, name lock.Name) error {
	holders, err := s.holderReads.Do(ctx, name, func() ([]lock.Holder, error) {
		ctx, cancel := s.step()
		defer cancel()
		// The write that took our waiter out has made s.conn current.
		dir := s.tree.dir(name)
		nodes, _, err := listNodes(ctx, s.conn, dir)
		if err != nil && !errors.Is(err, wire.ErrNoNode) {
			return nil, err
		}
		holders, _, err := readHolders(ctx, s.conn, dir, nodes, parallelReads)
		return holders, err
	})
	if err != nil {
		return err
	}
	return held(name, holders)
}
