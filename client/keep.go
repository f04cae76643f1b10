package client

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"
)

// clockCheck bounds every sleep of a holder, because timers stand still during
// system suspend.
const clockCheck = 250 * time.Millisecond

// outcome is how one attempt to renew ended.
type outcome struct {
	replica int32
	lease   Lease
	err     error
}

// keep renews the lease until the lock's context ends. It never waits on the
// network itself, so it ends that context on time whatever the replicas do.
func (l *Lock) keep() {
	defer close(l.stopped)
	for l.Err() == nil {
		lease := l.Lease()
		// With a wide stop margin, renewing earlier leaves time to fail over.
		after := min(seconds(lease.RenewAfterSeconds), (lease.TTL()-l.margin)*3/8)
		used := discount(lease.TTL()) - lease.Remaining()
		if due := max(after, lease.TTL()/10) - used; due > 0 {
			_ = sleep(l.ctx, l.nap(due))
		} else {
			l.renew(min(l.client.cfg.AttemptTimeout, (lease.TTL()-l.margin)/8))
		}
	}
}

// nap shortens a sleep so that it ends by the next look at the clock.
func (l *Lock) nap(d time.Duration) time.Duration {
	return min(d, clockCheck, l.Lease().Remaining()-l.margin)
}

// renew returns when a renewal has counted or the lock's context has ended.
// An attempt that is silent for patience is joined by one on the next replica,
// rather than replaced, so that a service that is merely slow renews too.
func (l *Lock) renew(patience time.Duration) {
	c := l.client
	req, _ := renewal(l.name, l.token) // the name was good for the grant
	ctx, cancel := context.WithCancel(l.ctx)
	var attempts sync.WaitGroup
	defer attempts.Wait()
	defer cancel()

	outcomes := make(chan outcome)
	replica, next := c.current.Load(), time.Now()
	var unanswered time.Time // the sending of the latest attempt, until it ends
	for started := 0; l.Err() == nil; {
		if !time.Now().Before(next) {
			if started > 0 {
				c.leave(replica)
				replica = c.after(replica)
				l.noteFailure(nil)
			}
			if !unanswered.IsZero() {
				c.redial(unanswered)
			}
			unanswered = time.Now()
			o := outcome{replica: replica}
			attempts.Go(func() {
				o.lease, o.err = c.fetchLease(ctx, o.replica, req, 5*patience)
				select {
				case outcomes <- o:
				case <-ctx.Done():
				}
			})
			started, next = started+1, time.Now().Add(patience)
		}
		select {
		case <-ctx.Done():
		case <-time.After(l.nap(time.Until(next))):
		case o := <-outcomes:
			if l.settle(o) {
				return
			}
			if o.replica == replica {
				if !errors.Is(o.err, errNoAnswer) {
					unanswered = time.Time{}
				}
				next = time.Now().Add(min(patience, c.pauseAfter(started, o.err)))
			}
		}
	}
}

// pauseAfter is the pause after a failed renewal: none within a round of the replicas.
func (c *Client) pauseAfter(attempts int, err error) time.Duration {
	if attempts%len(c.cfg.URLs) != 0 {
		return 0
	}
	pause := backoff(attempts / len(c.cfg.URLs))
	if refusal, ok := errors.AsType[*Error](err); ok {
		pause += refusal.RetryAfter
	}
	return pause
}

// settle takes in an outcome, and reports whether it was definite. Any refusal
// but ErrNotHolder leaves the lease standing, and is worth another attempt.
func (l *Lock) settle(o outcome) bool {
	if o.err != nil && !errors.Is(o.err, ErrNotHolder) {
		l.noteFailure(o.err)
		return false
	}
	if o.err == nil {
		l.client.current.Store(o.replica)
	}
	l.record(o.lease, o.err)
	return true
}

// record takes in the answer to a renewal: a lease, or else ErrNotHolder.
func (l *Lock) record(lease Lease, refusal error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case errors.Is(refusal, ErrRevoked):
		// The cause must not match ErrNotHolder, because the lock is not gone yet.
		l.end(fmt.Errorf("%w: %w", ErrLeaseLost, ErrRevoked))
	case refusal != nil:
		l.end(fmt.Errorf("%w: %w", ErrLeaseLost, refusal))
	case l.check() != nil:
		// A late renewal does not count.
	case lease.TTL() < l.lease.TTL():
		// The answer to a lengthening has overtaken this one.
	default:
		l.lease, l.failure = lease, nil
	}
}

// noteFailure keeps the reason to give if the lease runs out. nil stands for
// silence, which says less than any error.
func (l *Lock) noteFailure(err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err != nil {
		l.failure = err
	} else if l.failure == nil {
		l.failure = errNoAnswer
	}
}
