package client

import (
	"context"
	"errors"
	"time"
)

// shortestCut tells a wait that something has cut from one that never began.
const shortestCut = time.Second

var errLateGrant = errors.New("the grant arrived too late to use; try a longer TTL")

// Grant takes a lock and leaves renewing and releasing it to the caller. Most
// programs want Do or Acquire. It returns ErrHeld if the wait ends first.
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
	cl := &claim{client: c, name: name, path: path, opts: opts}
	lease, err := cl.pursue(ctx)
	if err != nil {
		cl.withdraw(ctx)
	}
	return lease, err
}

// pursue asks until it has a grant that the caller can use, or a reason to stop.
func (cl *claim) pursue(ctx context.Context) (Lease, error) {
	started := time.Now()
	waitLeft := func() time.Duration { return max(0, cl.opts.Wait-time.Since(started)) }

	cl.startOver()
	for r := cl.client.newRetrier(); ; {
		sent, left := time.Now(), waitLeft()
		lease, err := cl.ask(ctx, r.replica, left, r.timeout())
		switch {
		case err == nil && ctx.Err() == nil && cl.usable(lease):
			return lease, nil
		case err == nil:
			cl.client.discard(ctx, cl.name, lease.Token)
			cl.startOver()
			err = errLateGrant
		case errors.Is(err, ErrRevoked):
			// The key's grant was revoked before its answer reached us.
			cl.startOver()
		case errors.Is(err, ErrHeld) && (waitLeft() > 0 || cl.placed):
			// When the wait is over, one more request gives the place up. Only a
			// refusal that came early is paced.
			if err := sleep(ctx, min(waitLeft(), backoff(3)-time.Since(sent))); err != nil {
				return Lease{}, err
			}
			r.reset()
			continue
		case !transient(err):
			return Lease{}, err
		case left > 0 && time.Since(sent) >= shortestCut && !errors.Is(err, errNoAnswer):
			// Cuts do not add up to an outage, and the lock may be waiting for us.
			r.reset()
		}
		if err := r.failed(ctx, err, waitLeft()); err != nil {
			return Lease{}, err
		}
	}
}
