package client

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"time"
)

const (
	// keepPlace is how long the service keeps a place in a queue between two
	// requests. It is also the longest that a waiter who dies holds others up.
	keepPlace = 10 * time.Second
	// defaultSlice is how long one request waits. It is under the idle timeout of
	// most proxies, and it ends a wait on a frozen replica behind a load balancer.
	defaultSlice = 50 * time.Second
	// maxSliceInTTLs bounds a slice, because a thousandth of the wait is deducted
	// from the lease. After 240 TTLs that is just under a quarter of the lease.
	maxSliceInTTLs = 240
)

// acquisition is the requests of one call to Grant. A long wait is cut into
// slices, and each slice is one request. All of them have the same
// Idempotency-Key, which gives them one place in the lock's queue and at most one grant.
type acquisition struct {
	client *Client
	path   string
	opts   Options
	slot   waitSlot

	key string
	// mayHavePlace means that the service may be keeping a place for the key.
	mayHavePlace bool
	// mayHaveGrant means that a request that kept no place may have been granted
	// without our hearing of it.
	mayHaveGrant bool
	// dropped has, for each name, the latest grant that was released unused.
	dropped map[string]Lease
}

// newKey starts afresh: the service has neither a place nor a grant for the new key.
func (a *acquisition) newKey() {
	a.key = rand.Text()
	a.mayHavePlace = false
	a.mayHaveGrant = false
}

func (a *acquisition) request(wait, keep time.Duration) request {
	return request{method: http.MethodPut, target: a.path, key: a.key, body: a.opts.body(wait, keep), wait: wait}
}

// slice is the longest that one request may wait.
func (a *acquisition) slice() time.Duration {
	return min(a.client.cfg.WaitSlice, min(a.opts.TTL, maxWait)*maxSliceInTTLs)
}

// attempt waits on one replica for one slice of the wait that is left. If none is
// left, it asks without waiting, which also gives up the place in the queue.
func (a *acquisition) attempt(ctx context.Context, replica int32, left, timeout time.Duration) (Lease, error) {
	if left > 0 {
		lease, err := a.client.fetchLease(ctx, replica, a.request(min(left, a.slice()), keepPlace), timeout)
		a.mayHavePlace = a.mayHavePlace || taken(err) || transient(err)
		return lease, err
	}
	lease, err := a.client.fetchLease(ctx, replica, a.request(0, 0), timeout)
	a.mayHavePlace = false
	a.mayHaveGrant = a.mayHaveGrant || transient(err)
	return lease, err
}

// drop releases a grant under which no work began. Such a grant must not block the
// lock, so drop also clears the block that it left if it has expired.
func (a *acquisition) drop(ctx context.Context, lease Lease) {
	const reason = "the grant was not used"
	a.dropped[lease.Name] = lease
	c := a.client
	if a.opts.BlockOn == "" {
		ctx, cancel := c.cleanUpContext(ctx)
		defer cancel()
		_ = c.ReleaseWith(ctx, lease.Name, lease.Token, Ending{Reason: reason}) // Failing this, it expires.
		return
	}
	// A failure here needs an operator, so this is worth the usual retries.
	ctx = context.WithoutCancel(ctx)
	if err := c.ReleaseWith(ctx, lease.Name, lease.Token, Ending{Reason: reason}); !errors.Is(err, ErrUnavailable) {
		_ = c.Clear(ctx, lease.Name, lease.Token, reason) // Mostly there is no block.
	}
}

// skipDropped keeps a grant that was dropped from hiding how the last real hold ended.
func (a *acquisition) skipDropped(lease Lease) *Hold {
	if dropped := a.dropped[lease.Name]; lease.Previous != nil && lease.Previous.Token == dropped.Token {
		return dropped.Previous
	}
	return lease.Previous
}

// cleanUp follows an acquisition that failed. It gives up the place in the queue,
// and releases any grant whose answer was on its way when the caller's context ended.
//
// One more request, which neither waits nor keeps its place, serves both ends: it
// removes the place, and it is the only way to learn the token of such a grant. If
// no replica answers, the place and the grant expire.
func (a *acquisition) cleanUp(caller context.Context) {
	hungUpOnGrant := a.mayHaveGrant && caller.Err() != nil
	if !a.mayHavePlace && !hungUpOnGrant {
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
			a.drop(ctx, lease)
		}
		if err == nil || taken(err) {
			return
		}
		replica = c.nextReplica(replica)
	}
}
