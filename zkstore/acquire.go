package zkstore

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"time"

	"example.com/zklock/internal/lock"
	"example.com/zklock/zkstore/internal/commit"
	"example.com/zklock/zkstore/internal/holders"
	"example.com/zklock/zkstore/internal/layout"
	"example.com/zklock/zkstore/internal/lease"
	"example.com/zklock/zkstore/internal/queue"
	"example.com/zklock/zkstore/internal/retry"
	"example.com/zklock/zkstore/internal/wire"
)

var (
	// errAgain means that the lock has changed since it was read, or that a write failed.
	errAgain = errors.New("the lock kept changing, or ZooKeeper kept hanging up")
	// errMustQueue means that the lock is in use, and that the request may go behind the others.
	errMustQueue = errors.New("the lock has a queue")
)

// acquisition is one request on its way to a grant.
type acquisition struct {
	*Store
	req   lock.Request
	dir   layout.Dir
	place lock.Place

	hasQueue bool // the lock had a queue when it was last read
	// mustRead is set while only a reading of the lock can tell what to do next.
	mustRead bool
	// untold has the nonces of holders that this request may have made, and that
	// its caller has not been told of.
	untold []string
	// markBeforeGrant is the token floor from before the first of those was sent.
	markBeforeGrant int64
}

// Acquire grants the lock, in arrival order if the request may wait, or replays
// the grant that has the request's key. If it fails, any grant that it made is undone.
func (s *Store) Acquire(ctx context.Context, req lock.Request) (lock.Lease, error) {
	a := &acquisition{Store: s, req: req, dir: s.tree.Dir(req.Name), place: layout.PlaceOf(req), hasQueue: true}
	granted, err := a.run(ctx)
	if err == nil || len(a.untold) == 0 {
		return granted, s.explain(err)
	}
	s.undoLater(a.dir, a.untold)
	if refusal := lock.AsError(err); refusal.Code != lock.Unavailable {
		err = fmt.Errorf("the reply to a grant was lost, and then: %s", refusal.Detail)
	}
	return lock.Lease{}, s.explain(err)
}

func (a *acquisition) run(ctx context.Context) (lock.Lease, error) {
	for attempt, since := 0, time.Now(); ; attempt++ {
		granted, err := a.try(ctx)
		if errors.Is(err, errMustQueue) {
			granted, err = a.wait(ctx)
			since = time.Now()
		}
		if !errors.Is(err, errAgain) {
			return granted, err
		}
		// Only time in the queue counts as waiting. An outage is reported as soon as ever.
		if time.Since(since) > a.cfg.Timeout || retry.Pause(ctx, attempt) != nil {
			return lock.Lease{}, a.servers.Explain(err)
		}
	}
}

// try takes the lock if it is free. Otherwise it reads the lock, and decides on that.
func (a *acquisition) try(ctx context.Context) (lock.Lease, error) {
	if err := a.admit(ctx, a.limits.acquires, a.waitLeft()); err != nil {
		return lock.Lease{}, err
	}
	defer a.limits.acquires.Leave()
	if a.req.Wait > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, a.cfg.Timeout)
		defer cancel()
	}
	if err := a.checkFloor(ctx); err != nil {
		return lock.Lease{}, err
	}
	if err := a.ensureTree(ctx); err != nil {
		return lock.Lease{}, err
	}

	// Only a write checks the TTL, so one that is not known to be good must make it.
	goodTTL := a.leases.Accepts(a.req.TTL)
	switch {
	case a.mustRead:
	case goodTTL && a.req.Wait > 0 && a.queues.Busy(a.dir):
		return lock.Lease{}, errMustQueue
	case a.limits.tries.Begin(a.req.Name):
		defer a.limits.tries.End(a.req.Name)
		fallthrough
	case !goodTTL:
		if granted, err := a.takeFree(ctx); !a.mustRead {
			return granted, err
		}
	}
	return a.contend(ctx)
}

// takeFree creates the container and the holder at once, which succeeds only if
// nobody holds or waits.
func (a *acquisition) takeFree(ctx context.Context) (lock.Lease, error) {
	granted, outcome, err := a.grant(ctx, []wire.Op{wire.Create(string(a.dir), nil, wire.Container)}, true)
	if errors.Is(outcome.Err, wire.ErrNoNode) {
		return lock.Lease{}, commit.ErrNoTree // its bucket is missing
	}
	a.mustRead = errors.Is(err, errAgain) && outcome.Status != commit.NotSent
	return granted, err
}

// contend answers on a current listing, or returns errMustQueue or errAgain.
func (a *acquisition) contend(ctx context.Context) (lock.Lease, error) {
	listing, err := a.inspector.List(ctx, a.dir)
	if err != nil {
		return lock.Lease{}, err
	}
	a.limits.tries.Saw(a.req.Name, listing.Size() > 0)
	if i := slices.IndexFunc(listing.Holders, a.isMine); i >= 0 {
		return a.adopt(ctx, listing.Holders[i])
	}
	// The listing's barrier has settled every write of ours.
	a.untold, a.mustRead, a.hasQueue = nil, false, listing.HasQueue

	if err := listing.CheckGrantable(); err != nil {
		return lock.Lease{}, err
	}
	switch {
	case listing.Size() == 0 && listing.Ignored == 0:
		if listing.DirZxid != 0 {
			_ = a.expirer.Clear(ctx, a.dir) // the next try notices a container that is left
		}
		return lock.Lease{}, errAgain
	case a.waitLeft() <= 0 && listing.Blocks(a.place):
		return lock.Lease{}, a.inspector.RefuseHeld(ctx, a.dir)
	}
	// Even with no wait, a reader joins other readers through the queue.
	return lock.Lease{}, errMustQueue
}

func (a *acquisition) waitLeft() time.Duration { return a.req.Wait - time.Since(a.req.Arrived) }

// isMine reports whether this request, or another attempt with its key, made the holder.
func (a *acquisition) isMine(n layout.Node) bool {
	return a.place.Repeats(n.Place) || slices.Contains(a.untold, n.Nonce)
}

// adopt answers with a grant that exists, and renews it so that its lease starts now.
func (a *acquisition) adopt(ctx context.Context, n layout.Node) (lock.Lease, error) {
	a.mustRead = true
	h, err := a.inspector.Holding(ctx, a.dir, n)
	if errors.Is(err, wire.ErrNoNode) {
		return lock.Lease{}, errAgain
	}
	if err != nil {
		return lock.Lease{}, err
	}
	if parameter := h.Differs(a.req.Claim); parameter != "" {
		return lock.Lease{}, lock.Errorf(lock.IdempotencyMismatch,
			"this Idempotency-Key was first sent with another %s; repeat that request exactly, or use a fresh key", parameter)
	}
	if err := h.CheckUnderstood(); err != nil {
		return lock.Lease{}, err
	}
	own := slices.Contains(a.untold, n.Nonce)
	if own {
		if err := a.floor.Check(a.markBeforeGrant, int64(h.Token)); err != nil {
			return lock.Lease{}, err
		}
	}
	renewed, outcome := a.extendLease(ctx, holders.Found{Holding: h})
	switch {
	case outcome.Status == commit.Applied:
		return a.leaseOf(renewed, outcome, !own), nil
	case commit.Final(outcome.Err):
		return lock.Lease{}, outcome.Err
	}
	return lock.Lease{}, errAgain
}

// wait takes a place in the queue, and makes a grant whenever its turn has come.
func (a *acquisition) wait(caller context.Context) (lock.Lease, error) {
	ctx, end, err := a.limits.waits.Begin(caller)
	if err != nil {
		return lock.Lease{}, err
	}
	defer end()
	waiter, err := a.queues.Join(a.dir, a.req, a.hasQueue)
	if err != nil {
		return lock.Lease{}, err
	}
	for attempt := 0; err == nil; attempt++ {
		var guard []wire.Op
		if guard, err = waiter.Await(ctx); err != nil {
			break
		}
		granted, outcome, failure := a.grant(ctx, guard, false)
		if outcome.Status == commit.Applied {
			waiter.Granted(outcome.Zxid)
			return granted, failure
		}
		if err = failure; errors.Is(err, errAgain) {
			waiter.Failed(outcome)
			err = retry.Pause(ctx, attempt)
		}
	}

	leaving, cancel := a.uninterrupted(caller)
	defer cancel()
	if stuck := waiter.Leave(leaving); stuck != nil {
		return lock.Lease{}, stuck
	}
	if errors.Is(err, queue.ErrWaitOver) || errors.Is(err, queue.ErrLookAgain) {
		a.mustRead, err = true, errAgain
	}
	return lock.Lease{}, err
}

// grant creates the holder, in one transaction with the steps that make that safe.
// It returns errAgain if that was not applied, or may not have been.
func (a *acquisition) grant(ctx context.Context, guard []wire.Op, alone bool) (lock.Lease, commit.Outcome, error) {
	node := layout.NewNode(layout.Holder, a.place, a.req.TTL)
	record := layout.Record{Owner: a.req.Owner, Metadata: a.req.Metadata, Principal: a.req.Principal, AtMillis: time.Now().UnixMilli()}
	data := record.Encode()
	if len(a.untold) == 0 {
		a.markBeforeGrant = a.floor.Mark()
	}
	outcome := a.leases.Commit(ctx, commit.Txn{
		Steps: append(guard, wire.Create(a.dir.Child(node.Name), data, wire.EphemeralSequential)),
		Key:   string(a.dir),
		Lease: commit.Lease{TTL: a.req.TTL, New: true},
	})
	if outcome.Status == commit.Applied || outcome.Status == commit.Unknown {
		a.untold = append(a.untold, node.Nonce)
	}
	if clamped, ok := errors.AsType[*lease.ClampedError](outcome.Err); ok {
		return lock.Lease{}, outcome, a.leases.Refuse(ctx, clamped)
	}
	if commit.Final(outcome.Err) {
		return lock.Lease{}, outcome, outcome.Err
	}
	if outcome.Status != commit.Applied {
		return lock.Lease{}, outcome, fmt.Errorf("%w: %s", errAgain, outcome.Err.Error())
	}

	node, understood := layout.ParseNode(path.Base(outcome.Paths[len(guard)]))
	if !understood {
		return lock.Lease{}, outcome, fmt.Errorf("ZooKeeper named the holder %q", outcome.Paths[len(guard)])
	}
	if err := errors.Join(a.floor.Check(a.markBeforeGrant, outcome.Zxid), context.Cause(ctx)); err != nil {
		return lock.Lease{}, outcome, err
	}
	h := record.Holding(a.dir, node, data, wire.Stat{Czxid: outcome.Zxid})
	a.remember(holders.Found{Holding: h, Alone: alone})
	return a.leaseOf(h.Holder, outcome, false), outcome, nil
}

func (a *acquisition) leaseOf(h lock.Holder, outcome commit.Outcome, replayed bool) lock.Lease {
	return lock.Lease{Name: a.req.Name, Holder: h, Waited: outcome.Lease.Start.Monotonic.Sub(a.req.Arrived), Replayed: replayed}
}
