package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"os"
	"time"
)

// Forever is a Wait that only the context ends.
const Forever time.Duration = math.MaxInt64

const (
	defaultTTL = 10 * time.Second
	// cleanUpTimeout bounds the release of a grant that nobody will use. If
	// that fails, the grant expires.
	cleanUpTimeout = time.Second
)

var errLateGrant = errors.New("the grant arrived too late to use; try a longer TTL")

// Options are the terms of an acquisition. The zero value tries once for an
// exclusive lock with a TTL of 10s.
type Options struct {
	// TTL is how long the lease lasts without a renewal, from 1s to 1h.
	TTL time.Duration
	// Wait is how long to queue for the lock. It may be Forever.
	Wait time.Duration
	// Shared asks to hold the lock together with other shared holders.
	Shared bool
	// Owner is a label for people. The default is "host:pid".
	Owner string
	// Metadata is shown to whoever inspects the lock.
	Metadata map[string]string
	// StopMargin is the time that the work needs to stop: a lock's context ends
	// this long before an unrenewed lease does. The default is a fifth of the
	// TTL, and the most is half.
	StopMargin time.Duration
}

func (o Options) withDefaults() (Options, error) {
	o.TTL = cmp.Or(o.TTL, defaultTTL)
	o.StopMargin = cmp.Or(o.StopMargin, o.TTL/5)
	if o.Owner == "" {
		host, _ := os.Hostname() // only a label
		o.Owner = fmt.Sprintf("%s:%d", host, os.Getpid())
	}
	switch {
	case o.TTL < 0 || o.Wait < 0 || o.StopMargin < 0:
		return o, fmt.Errorf("%w: the TTL, the wait and the stop margin cannot be negative", ErrInvalid)
	case o.StopMargin > o.TTL/2:
		return o, fmt.Errorf("%w: %v to stop leaves no time to renew a lease of %v; give at most half the TTL", ErrInvalid, o.StopMargin, o.TTL)
	}
	return o, nil
}

func (o Options) request(path, key string, wait time.Duration) request {
	mode := "exclusive"
	if o.Shared {
		mode = "shared"
	}
	body, _ := json.Marshal(struct { // strings and finite numbers cannot fail
		TTL      float64           `json:"ttl_seconds"`
		Wait     float64           `json:"wait_seconds"`
		Mode     string            `json:"mode"`
		Owner    string            `json:"owner"`
		Metadata map[string]string `json:"metadata,omitempty"`
	}{o.TTL.Seconds(), wait.Seconds(), mode, o.Owner, o.Metadata})
	return request{method: http.MethodPut, target: path, key: key, body: body, wait: wait}
}

// claim is a series of attempts that share an Idempotency-Key. No grant with
// that key can be older than began.
type claim struct {
	key   string
	began instant
	// unsettled means that an attempt got no definite answer, and may still be queued.
	unsettled bool
}

func newClaim() claim { return claim{key: rand.Text(), began: now()} }

// usable applies the rule for replays, which are renewals of a lease whose
// deadline we never learnt, so that only its earliest possible one counts.
func (cl claim) usable(lease Lease, margin time.Duration) bool {
	if lease.Replayed && cl.began.elapsed() >= discount(lease.TTL()) {
		return false
	}
	return lease.Remaining() > margin
}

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
	started := time.Now()
	waitLeft := func() time.Duration { return max(0, opts.Wait-time.Since(started)) }

	for r, cl := c.newRetrier(), newClaim(); ; {
		wait, sent := min(waitLeft(), c.grantSlice(opts.TTL)), time.Now()
		lease, err := c.queue(ctx, r.replica, opts.request(path, cl.key, wait), opts.Owner, r.timeout())
		switch {
		case err == nil && ctx.Err() == nil && cl.usable(lease, opts.StopMargin):
			return lease, nil
		case err == nil:
			c.discard(ctx, name, lease.Token)
			cl, err = newClaim(), errLateGrant
		case errors.Is(err, ErrHeld) && waitLeft() > 0:
			// Only a refusal that came early is paced.
			if err := sleep(ctx, min(wait-time.Since(sent), backoff(3))); err != nil {
				return Lease{}, err
			}
			// A new key has a replay clock of its own, but would wait behind an
			// attempt of the old one.
			if r = c.newRetrier(); !cl.unsettled {
				cl = newClaim()
			}
			continue
		case !transient(err):
			return Lease{}, err
		default:
			cl.unsettled = true
			c.noteCut(err, min(wait, time.Since(sent)))
		}
		replica := r.replica
		if stop := r.failed(ctx, err, waitLeft()); stop != nil {
			if ctx.Err() != nil && !errors.Is(err, errLateGrant) {
				c.retract(ctx, replica, name, opts.request(path, cl.key, 0))
			}
			return Lease{}, stop
		}
	}
}

// retract covers a grant whose answer was on its way when the caller gave up.
// Repeating the request is the only way to learn its token.
func (c *Client) retract(ctx context.Context, replica int32, name string, repeat request) {
	if lease, err := c.fetchLease(context.WithoutCancel(ctx), replica, repeat, cleanUpTimeout); err == nil {
		c.discard(ctx, name, lease.Token)
	}
}

func (c *Client) discard(ctx context.Context, name string, token int64) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), c.cfg.AttemptTimeout+cleanUpTimeout)
	defer cancel()
	_ = c.Release(ctx, name, token)
}
