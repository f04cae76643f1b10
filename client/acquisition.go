package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"slices"
	"time"

	"example.com/zklock/internal/clock"
)

const (
	// keepPlace is how long the service keeps a place in a queue between two
	// requests. It is also the longest that a waiter who dies holds others up.
	keepPlace = 10 * time.Second
	// defaultSlice is how long one request waits. It is under the idle timeout of
	// most proxies, and it ends a wait on a frozen replica behind a load balancer.
	defaultSlice = 50 * time.Second
	// queueCheckInterval is how often we look in the lock's queue for a request that
	// waits longer than defaultSlice.
	queueCheckInterval = 20 * time.Second
	// maxSliceInTTLs bounds a slice, because a thousandth of the wait is deducted
	// from the lease. After 240 TTLs that is just under a quarter of the lease.
	maxSliceInTTLs = 240
)

// acquisition is the requests of one call to Grant. A long wait is cut into
// slices, and each slice is one request. All of them have the same
// Idempotency-Key, which gives them one place in the lock's queue and at most one grant.
type acquisition struct {
	client *Client
	name   string
	path   string
	opts   Options

	key string
	// mayHavePlace means that the service may be keeping a place for the key.
	mayHavePlace bool
	// unseenGrantSince is when we first sent a request that kept no place, and that
	// may have been granted without our hearing of it. It is nil if there was none.
	unseenGrantSince *instant
}

// newKey starts afresh: the service has neither a place nor a grant for the new key.
func (a *acquisition) newKey() {
	a.key, a.mayHavePlace, a.unseenGrantSince = rand.Text(), false, nil
}

func (a *acquisition) request(wait, keep time.Duration) request {
	return request{method: http.MethodPut, target: a.path, key: a.key, body: a.opts.body(wait, keep), wait: wait}
}

// slice is the longest that one request may wait. WaitSlice overrides byDefault.
func (a *acquisition) slice(byDefault time.Duration) time.Duration {
	return min(cmp.Or(a.client.cfg.WaitSlice, byDefault), min(a.opts.TTL, maxWait)*maxSliceInTTLs)
}

// attempt waits on one replica for one slice of the wait that is left. If none is
// left, it asks without waiting, which also gives up the place in the queue.
func (a *acquisition) attempt(ctx context.Context, replica int32, left, timeout time.Duration) (Lease, error) {
	if left > 0 {
		lease, err := a.send(ctx, replica, a.request(min(left, a.slice(defaultSlice)), keepPlace), timeout)
		if !errors.Is(err, ErrUnsupported) {
			a.mayHavePlace = a.mayHavePlace || errors.Is(err, ErrHeld) || transient(err)
			return lease, err
		}
	}
	// Either the wait is over, or the replica is too old to keep places. Such a replica
	// puts each request at the end of the queue, so it gets the longest slices.
	lease, err := a.send(ctx, replica, a.request(min(left, a.slice(maxWait)), 0), timeout)
	if a.unseenGrantSince == nil && (transient(err) || lease.Replayed) {
		a.unseenGrantSince = &lease.sent
	}
	a.mayHavePlace = a.mayHavePlace && errors.Is(err, ErrUnsupported)
	return lease, err
}

// send makes one request. During a long wait it checks that the request is still queued.
func (a *acquisition) send(ctx context.Context, replica int32, r request, timeout time.Duration) (Lease, error) {
	ctx, hangUp := context.WithCancelCause(ctx)
	defer hangUp(nil)
	if r.wait > defaultSlice {
		go a.checkQueue(ctx, replica, timeout, hangUp)
	}
	return a.client.fetchLease(ctx, replica, r, timeout)
}

// checkQueue hangs up on a request that is no longer in the lock's queue. That
// happens when its replica freezes and loses its ZooKeeper session. Any replica
// behind the same URL can show it, and asking does not cost the place as a shorter
// slice might. It takes two absences in a row, because after one the grant may
// simply be on its way.
func (a *acquisition) checkQueue(ctx context.Context, replica int32, timeout time.Duration, hangUp context.CancelCauseFunc) {
	isOurs := func(w Waiter) bool { return w.Owner == a.opts.Owner }
	for absences := 0; clock.Sleep(ctx, queueCheckInterval) == nil; {
		state, err := fetch[State](ctx, a.client, replica, request{method: http.MethodGet, target: a.path}, timeout)
		switch {
		case err != nil || state.WaiterCount > len(state.Waiters):
			// Without the whole queue, we cannot tell.
		case slices.ContainsFunc(state.Waiters, isOurs):
			absences = 0
		default:
			if absences++; absences == 2 {
				hangUp(errNoAnswer)
			}
		}
	}
}

// usable reports whether a lease leaves time to work.
//
// An older replica grants leases in storage format 1. A replay of such a lease is
// safe only if it arrives before the earliest deadline that the first grant can have
// had. Older replicas refuse to keep places, so only a request that kept none can
// have been granted one.
func (a *acquisition) usable(lease Lease) bool {
	mayHaveExpired := a.unseenGrantSince != nil && a.unseenGrantSince.elapsed() >= safeTTL(lease.TTL())
	if lease.Replayed && mayHaveExpired {
		return false
	}
	return lease.Remaining() > a.opts.StopMargin
}

// cleanUp follows an acquisition that failed. It gives up the place in the queue,
// and releases any grant whose answer was on its way when the caller's context ended.
//
// One more request, which neither waits nor keeps its place, serves both ends: it
// removes the place, and it is the only way to learn the token of such a grant. If
// no replica answers, the place and the grant expire.
func (a *acquisition) cleanUp(caller context.Context) {
	mayHaveGrant := a.unseenGrantSince != nil && caller.Err() != nil
	if !a.mayHavePlace && !mayHaveGrant {
		return
	}
	c := a.client
	ctx, cancel := c.cleanUpContext(caller)
	defer cancel()
	replica := c.current.Load()
	// The extra attempt is for a single URL that has several replicas behind it.
	for range len(c.cfg.URLs) + 1 {
		lease, err := c.fetchLease(ctx, replica, a.request(0, 0), c.cfg.AttemptTimeout)
		if err == nil {
			c.discard(ctx, a.name, lease.Token)
		}
		if err == nil || errors.Is(err, ErrHeld) {
			return
		}
		replica = c.nextReplica(replica)
	}
}
