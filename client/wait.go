package client

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"slices"
	"time"
)

const (
	// shortSlice is under the idle timeout of most proxies.
	shortSlice = 50 * time.Second
	// sliceTTLs keeps the margin that is taken from a wait under a quarter of the TTL.
	sliceTTLs = 240
	// shortestCut tells an idle timeout from a proxy that has no replica to ask.
	shortestCut = 5 * time.Second
	// cutMemory is finite because a replica that dies looks like a cut too.
	cutMemory = 10 * time.Minute
	// placeCheck is how often a waiter looks for itself in the queue.
	placeCheck = 25 * time.Second
)

var errPlaceLost = errors.New("the wait is no longer in the lock's queue")

// cut is what the latest interrupted wait has taught.
type cut struct {
	slice time.Duration
	at    time.Time
}

// slice is how long one request may wait, given the caller's default.
func (c *Client) slice(byDefault time.Duration) time.Duration {
	slice := cmp.Or(c.cfg.WaitSlice, byDefault)
	if last := c.cut.Load(); last != nil && time.Since(last.at) < cutMemory {
		return min(slice, last.slice)
	}
	return slice
}

// grantSlice is as long as can be, since every slice queues anew.
func (c *Client) grantSlice(ttl time.Duration) time.Duration {
	return min(c.slice(maxWait), min(ttl, maxWait)*sliceTTLs)
}

// noteCut shortens later slices if a wait ended as an idle timeout would end it.
func (c *Client) noteCut(err error, lasted time.Duration) {
	interrupted := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
	if failure, ok := errors.AsType[*net.OpError](err); ok {
		interrupted = failure.Op == "read"
	}
	if refusal, ok := errors.AsType[*Error](err); ok {
		interrupted = refusal.Code != "unavailable" && (refusal.Status >= http.StatusInternalServerError ||
			refusal.Status == http.StatusRequestTimeout)
	}
	if interrupted && lasted >= shortestCut {
		c.cut.Store(&cut{min(shortSlice, lasted*4/5), time.Now()})
	}
}

// queue makes one attempt at a grant. It hangs up if the queue stops showing
// the owner, which is the only sign of a frozen replica behind a load balancer.
func (c *Client) queue(ctx context.Context, replica int32, r request, owner string, timeout time.Duration) (Lease, error) {
	ctx, hangUp := context.WithCancelCause(ctx)
	defer hangUp(nil)
	if r.wait > shortSlice {
		go func() {
			// One miss may be a grant whose answer is on its way.
			for misses := 0; misses < 2; misses++ {
				if sleep(ctx, placeCheck) != nil {
					return
				}
				if c.mayBeQueued(ctx, replica, r.target, owner, 2*timeout) {
					misses = -1
				}
			}
			hangUp(errPlaceLost)
		}()
	}
	return c.fetchLease(ctx, replica, r, timeout)
}

// mayBeQueued is false on silence, and on a whole queue that lacks the owner.
func (c *Client) mayBeQueued(ctx context.Context, replica int32, path, owner string, timeout time.Duration) bool {
	state, err := fetch[State](ctx, c, replica, request{method: http.MethodGet, target: path}, timeout)
	if err != nil {
		return !errors.Is(err, errNoAnswer)
	}
	return state.WaiterCount > len(state.Waiters) ||
		slices.ContainsFunc(state.Waiters, func(w Waiter) bool { return w.Owner == owner })
}
