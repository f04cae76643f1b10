package zkstore

import (
	"context"
	"errors"
	"fmt"
	"time"

	"example.com/zklock/internal/lock"
	"example.com/zklock/zkstore/internal/wire"
)

// errAgain means that nothing happened, and that the lock has changed since we
// looked or the attempt's session has failed.
var errAgain = errors.New("the lock kept changing, or ZooKeeper kept hanging up")

// Acquire grants the lock, in arrival order if the request may wait, or replays
// the grant that has the request's key.
// If ctx is cancelled, a grant made meanwhile is undone.
func (s *Store) Acquire(ctx context.Context, req lock.Request) (lock.Lease, error) {
	for attempt := 0; ; attempt++ {
		lease, err := s.try(ctx, req, attempt == 0)
		if errors.Is(err, errMustQueue) {
			lease, err = s.queue(ctx, req)
		}
		if !errors.Is(err, errAgain) {
			return lease, err
		}
		if stop := pause(ctx, attempt); stop != nil {
			return lock.Lease{}, fmt.Errorf("%w: %w", err, stop)
		}
	}
}

// knownToQueue spares a request the try that others waiting here show to be in
// vain. That try is also what checks the TTL, so it must be a proven one.
func (s *Store) knownToQueue(req lock.Request) bool {
	if req.Wait == 0 || !s.ttlRange.proven(req.TTL) {
		return false
	}
	l := s.lines.find(s.tree.dir(req.Name))
	return l != nil && l.numbered(0)
}

// try takes the lock if nobody holds it or waits for it.
func (s *Store) try(caller context.Context, req lock.Request, first bool) (lock.Lease, error) {
	if err := s.admit(caller, &s.acquires, req.Wait > 0); err != nil {
		return lock.Lease{}, err
	}
	defer s.acquires.leave()
	ctx, cancel := s.uninterrupted(caller)
	defer cancel()
	if err := s.checkFloor(ctx); err != nil {
		return lock.Lease{}, err
	}
	if first && s.knownToQueue(req) {
		return lock.Lease{}, errMustQueue
	}
	if err := s.ensureTree(ctx); err != nil {
		return lock.Lease{}, err
	}
	g := s.newGrant(req)
	defer g.finish()

	for stale := false; ; {
		err := g.first(ctx, stale)
		failed, refused := errors.AsType[*wire.OpError](err)
		switch {
		case err == nil:
			return g.deliver(caller)
		case !refused, failed.Code == wire.ErrNoAuth:
			return lock.Lease{}, err
		case failed.Code == wire.ErrNoNode && !stale:
			return lock.Lease{}, s.treeLost()
		}

		// The refusal was a quorum write, so this listing is current.
		nodes, container, err := listNodes(ctx, g.session, g.dir)
		switch {
		case errors.Is(err, wire.ErrNoNode):
			stale = false
		case err != nil:
			return lock.Lease{}, againIfLost(err)
		case len(nodes) == 0:
			stale = true
		default:
			return s.contend(ctx, g, nodes, container)
		}
	}
}

// contend answers a request that found others at the lock, or returns errMustQueue.
func (s *Store) contend(ctx context.Context, g *grant, nodes []node, container wire.Stat) (lock.Lease, error) {
	req := g.req
	me := lock.Place{Mode: req.Mode, Key: keyHash(req)}
	blocker := lock.Blocker(me, len(nodes), func(i int) lock.Place { return nodes[i].Place })
	switch {
	case blocker >= 0 && nodes[blocker].holds && nodes[blocker].Repeats(me):
		h, err := readHolding(ctx, g.session, g.dir, nodes[blocker])
		g.finish() // adopting takes a connection of its own
		var lease lock.Lease
		if err == nil {
			lease, err = s.adopt(ctx, req, h)
		}
		return lease, againIfLost(err)

	// Even with no wait, a reader joins other readers through the queue: only
	// a place in it keeps a writer from slipping in between.
	case blocker < 0 || time.Since(req.Arrived) < req.Wait:
		if !numbersLeft(container) {
			return lock.Lease{}, outOfNumbers(req.Name)
		}
		return lock.Lease{}, errMustQueue
	}
	holders, _, err := readHolders(ctx, g.session, g.dir, nodes, 1)
	if err != nil {
		return lock.Lease{}, againIfLost(err)
	}
	return lock.Lease{}, held(req.Name, holders)
}

// adopt answers a repeated request with the grant that an earlier attempt got.
// It returns wire.ErrNoNode if that has ended.
func (s *Store) adopt(ctx context.Context, req lock.Request, h holding) (lock.Lease, error) {
	if parameter := h.Differs(req.Claim); parameter != "" {
		return lock.Lease{}, lock.Errorf(lock.IdempotencyMismatch,
			"this Idempotency-Key was first sent with another %s; repeat that request exactly, or use a fresh key", parameter)
	}
	lease, err := s.restart(ctx, req.Name, h)
	lease.Replayed = err == nil
	return lease, err
}

// againIfLost restarts an acquisition whose reading was cut off or overtaken.
func againIfLost(err error) error {
	if errors.Is(err, wire.ErrLost) || errors.Is(err, wire.ErrNoNode) {
		return errAgain
	}
	return err
}

func held(name lock.Name, holders []lock.Holder) error {
	refusal := lock.Errorf(lock.Held, "%q is passing from one holder to the next; try again", name)
	if len(holders) > 0 {
		refusal = lock.Errorf(lock.Held, "%q is held; try again after it is released or its lease ends", name)
	}
	refusal.Holders = holders
	return refusal
}

// uninterrupted keeps the caller's deadline but ignores its hanging up, which
// would otherwise turn a write in flight into an unknown outcome.
func (s *Store) uninterrupted(caller context.Context) (context.Context, context.CancelFunc) {
	if deadline, ok := caller.Deadline(); ok && time.Until(deadline) < s.cfg.Timeout {
		return context.WithDeadline(context.WithoutCancel(caller), deadline)
	}
	return context.WithTimeout(context.WithoutCancel(caller), s.cfg.Timeout)
}
