package client

import (
	"context"
	"errors"
	"time"

	"example.com/zklock/client/internal/double"
	"example.com/zklock/internal/clock"
)

// minInterruptedWait tells two failures apart. A request that fails after this long
// was waiting, and was interrupted. One that fails sooner may never have begun to wait.
const minInterruptedWait = time.Second

var errLateGrant = errors.New("the grant arrived too late to use; try a longer TTL")

// Grant takes a lock and leaves renewing and releasing it to the caller. Most
// programs want [Client.Do] or [Client.Acquire], which take the lock in the same
// way. It returns [ErrHeld] if the wait ends first, or [ErrBlocked] if the lock is
// blocked then. A wait goes on through a block, since somebody may clear it.
//
// Options.Keep and Options.MaxHold have no effect here.
//
// With Options.Or, renew and release by Lease.Name. A blocked name is passed over, and
// the error is ErrBlocked only if all are blocked.
//
// # Waiting
//
// A long wait is a series of requests of Config.WaitSlice each. They share one
// Idempotency-Key, and the service keeps their place in the queue for 10s between
// them. So a wait keeps its turn when a proxy cuts a request or a replica fails,
// provided that it reaches some replica within those 10s. The price is that a
// waiter that is killed can hold the lock up for as long.
//
// When the wait ends, one last request gives up the place. If that request is
// granted, the call succeeds. When ctx ends, Grant sends the same request and
// releases whatever it yields. If the service does not answer, that delays the
// return by up to 6s with the default AttemptTimeout. The place then lapses, and a
// grant lasts until its TTL ends.
//
// Each wait has a connection. Once waits have half of the process's descriptors, further
// ones stay out of the queue, and ask about once a second until there is room.
//
// # Lost answers
//
// A retry repeats the Idempotency-Key, so it gets the grant whose answer was lost.
// Grant releases a grant and asks anew if no more than Options.StopMargin of it is
// left. A grant that it drops is recorded as Released, and blocks nothing. But one that
// it never hears of expires, which Options.BlockOn cannot tell from a death.
func (c *Client) Grant(ctx context.Context, name string, opts Options) (Lease, error) {
	path, err := lockPath(name)
	if err != nil {
		return Lease{}, err
	}
	if opts, err = opts.withDefaults(); err != nil {
		return Lease{}, err
	}
	if err := ctx.Err(); err != nil {
		return Lease{}, err
	}
	a := &acquisition{client: c, path: path, opts: opts, dropped: map[string]Lease{}}
	defer a.slot.giveBack()
	lease, err := a.run(ctx)
	if err != nil {
		a.cleanUp(ctx)
	}
	return lease, err
}

// run makes attempts until it has a grant that the caller can use, or a reason to stop.
func (a *acquisition) run(ctx context.Context) (Lease, error) {
	started := now().following(a.client.double)
	waitLeft := func() time.Duration { return max(0, a.opts.Wait-started.elapsed()) }

	var notQueued error // why the latest request that was to wait did not
	a.newKey()
	for r := a.client.newRetrier(); ; {
		sent, left := time.Now(), waitLeft()
		if left > 0 && !a.slot.take() {
			left = 0 // This request asks without waiting, and the loop does the waiting.
		}
		lease, err := a.attempt(double.WithWaitLeft(ctx, left), r.replica, left, r.timeout())
		// When the wait is over, it takes one more request to give up the place.
		mustAskAgain := waitLeft() > 0 || a.mayHavePlace
		wasWaiting := left > 0 && time.Since(sent) >= minInterruptedWait
		if left > 0 {
			notQueued = nil
			if transient(err) && !wasWaiting {
				notQueued = r.blame(err)
			}
		} else if refusal, ok := errors.AsType[*Error](err); ok && taken(refusal) {
			refusal.NotQueued = notQueued
		}
		switch {
		case err == nil:
			lease.Previous = a.skipDropped(lease)
			if ctx.Err() == nil && lease.Remaining() > a.opts.StopMargin {
				return lease, nil
			}
			a.drop(ctx, lease)
			a.newKey()
			err = errLateGrant
		case errors.Is(err, ErrRevoked):
			// The key's grant was revoked before its answer reached us.
			a.newKey()
		case taken(err) && mustAskAgain:
			// The next request follows at once, unless this one was refused without a wait.
			if err := clock.Sleep(ctx, min(waitLeft(), a.slot.gap()-time.Since(sent))); err != nil {
				return Lease{}, err
			}
			r.reset()
			continue
		case !transient(err):
			return Lease{}, err
		case wasWaiting && !errors.Is(err, errNoAnswer):
			// Something cut the wait, such as a proxy's timeout. That is no sign of an
			// outage, and our turn may have come, so the pauses must not grow.
			r.reset()
		}
		if err := r.failed(ctx, err, waitLeft()); err != nil {
			return Lease{}, err
		}
	}
}
