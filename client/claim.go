package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"slices"
	"time"
)

const (
	// keepPlace is how long the service keeps a place in a queue between two
	// requests. It is also the longest that a waiter who dies holds others up.
	keepPlace = 10 * time.Second
	// defaultSlice is how long one request waits. It is under the idle timeout of
	// most proxies, and it ends a wait on a frozen replica behind a load balancer.
	defaultSlice = 50 * time.Second
	// queueCheck is how often a request that waits longer than that is looked for in the queue.
	queueCheck = 20 * time.Second
	// sliceTTLs keeps the margin that is taken from a wait under a quarter of the TTL.
	sliceTTLs = 240
)

// claim is the requests of one acquisition. They share an Idempotency-Key, and
// through it one place in the lock's queue and at most one grant.
type claim struct {
	client *Client
	name   string
	path   string
	opts   Options

	key string
	// placed means that the service may be keeping a place for the key.
	placed bool
	// doubtful is the sending of the first request that kept no place and may
	// have made a grant unknown to us. It is nil if there was none.
	doubtful *instant
}

// startOver takes a new key, for which the service has nothing.
func (cl *claim) startOver() { cl.key, cl.placed, cl.doubtful = rand.Text(), false, nil }

func (cl *claim) request(wait, keep time.Duration) request {
	return request{method: http.MethodPut, target: cl.path, key: cl.key, body: cl.opts.body(wait, keep), wait: wait}
}

// slice is the longest that one request may wait, unless WaitSlice is set.
func (cl *claim) slice(byDefault time.Duration) time.Duration {
	return min(cmp.Or(cl.client.cfg.WaitSlice, byDefault), min(cl.opts.TTL, maxWait)*sliceTTLs)
}

// ask waits on one replica for one slice of the wait that is left. With none
// left it tries once, which gives the place up.
func (cl *claim) ask(ctx context.Context, replica int32, left, timeout time.Duration) (Lease, error) {
	if left > 0 {
		lease, err := cl.send(ctx, replica, cl.request(min(left, cl.slice(defaultSlice)), keepPlace), timeout)
		if !errors.Is(err, ErrUnsupported) {
			cl.placed = cl.placed || errors.Is(err, ErrHeld) || transient(err)
			return lease, err
		}
	}
	// A replica that keeps no places queues each slice anew, so it gets long ones.
	lease, err := cl.send(ctx, replica, cl.request(min(left, cl.slice(maxWait)), 0), timeout)
	if cl.doubtful == nil && (transient(err) || lease.Replayed) {
		cl.doubtful = &lease.sent
	}
	cl.placed = cl.placed && errors.Is(err, ErrUnsupported)
	return lease, err
}

// send makes one attempt, and watches over it if it waits for long.
func (cl *claim) send(ctx context.Context, replica int32, r request, timeout time.Duration) (Lease, error) {
	ctx, hangUp := context.WithCancelCause(ctx)
	defer hangUp(nil)
	if r.wait > defaultSlice {
		go cl.checkQueue(ctx, replica, timeout, hangUp)
	}
	return cl.client.fetchLease(ctx, replica, r, timeout)
}

// checkQueue hangs up on a request that is no longer in the lock's queue, as
// happens when its replica freezes and loses its session. That shows through any
// replica behind the same URL, and unlike a short slice it costs no place. One
// absence proves nothing, since the grant may be on its way.
func (cl *claim) checkQueue(ctx context.Context, replica int32, timeout time.Duration, hangUp context.CancelCauseFunc) {
	for absences := 0; sleep(ctx, queueCheck) == nil; {
		state, err := fetch[State](ctx, cl.client, replica, request{method: http.MethodGet, target: cl.path}, timeout)
		switch {
		case err != nil || state.WaiterCount > len(state.Waiters):
			// We cannot tell.
		case slices.ContainsFunc(state.Waiters, func(w Waiter) bool { return w.Owner == cl.opts.Owner }):
			absences = 0
		default:
			if absences++; absences == 2 {
				hangUp(errNoAnswer)
			}
		}
	}
}

// usable reports whether a lease leaves time to work. A replay of a lease in
// storage format 1 counts only before that lease's earliest possible deadline.
// Only a request that keeps no place can have been granted such a lease.
func (cl *claim) usable(lease Lease) bool {
	if lease.Replayed && cl.doubtful != nil && cl.doubtful.elapsed() >= discount(lease.TTL()) {
		return false
	}
	return lease.Remaining() > cl.opts.StopMargin
}

// withdraw gives up the place, and any grant whose answer was on its way when
// the caller gave up. A repeat that neither waits nor keeps its place does the
// first, and is the only way to learn the token for the second. If no replica
// answers, both end by themselves.
func (cl *claim) withdraw(caller context.Context) {
	interrupted := cl.doubtful != nil && caller.Err() != nil
	if !cl.placed && !interrupted {
		return
	}
	c := cl.client
	ctx, cancel := c.cleanUpContext(caller)
	defer cancel()
	replica := c.current.Load()
	// The extra attempt is for a single URL that has several replicas behind it.
	for range len(c.cfg.URLs) + 1 {
		lease, err := c.fetchLease(ctx, replica, cl.request(0, 0), c.cfg.AttemptTimeout)
		if err == nil {
			c.discard(ctx, cl.name, lease.Token)
		}
		if err == nil || errors.Is(err, ErrHeld) {
			return
		}
		replica = c.after(replica)
	}
}
