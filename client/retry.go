package client

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"example.com/zklock/internal/clock"
)

// retrier paces the attempts of one call. It tries each replica once without a
// pause, which makes one round, and pauses between rounds. A backoff library would
// supply only the function backoff, since it knows nothing of replicas.
type retrier struct {
	client       *Client
	replica      int32
	failures     int
	untrusted    int // failures to verify a certificate
	firstFailure time.Time
	retryAfter   time.Duration // the longest that a replica asked for in this round
	overQuota    error         // the latest refusal of that kind, until its replica fails otherwise
	refusedBy    int32         // that replica
}

func (c *Client) newRetrier() *retrier { return &retrier{client: c, replica: c.current.Load()} }

// reset forgets the failures so far.
func (r *retrier) reset() { *r = retrier{client: r.client, replica: r.replica} }

func (r *retrier) rounds() int { return r.failures / len(r.client.cfg.URLs) }

// timeout grows so that a service that is slow everywhere still gets to answer.
func (r *retrier) timeout() time.Duration { return r.client.cfg.AttemptTimeout << min(r.rounds(), 2) }

// blame returns the cause to report for the attempt that has just failed. A replica that is
// down must not hide that another one refuses for a quota.
func (r *retrier) blame(err error) error {
	switch {
	case errors.Is(err, ErrOverQuota):
		r.overQuota = err
		r.refusedBy = r.replica
	case r.replica == r.refusedBy:
		r.overQuota = nil
	}
	return cmp.Or(r.overQuota, err)
}

// failed returns nil when it is time for another attempt, or else the error
// that ends the call. A call that waits for a lock goes on for waitLeft at least.
func (r *retrier) failed(ctx context.Context, cause error, waitLeft time.Duration) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	blamed := r.blame(cause)
	c := r.client
	c.failOver(r.replica)
	r.replica = c.nextReplica(r.replica)
	if r.failures++; r.failures == 1 {
		r.firstFailure = time.Now()
	}
	if refusal, ok := errors.AsType[*Error](cause); ok {
		r.retryAfter = max(r.retryAfter, refusal.RetryAfter)
	}
	if waitLeft > 0 {
		r.retryAfter = min(r.retryAfter, keepPlace/5) // A long pause would cost the place.
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](cause); ok {
		r.untrusted++
	}

	var pause time.Duration
	if r.failures%len(c.cfg.URLs) == 0 {
		pause, r.retryAfter = r.retryAfter+backoff(r.rounds()), 0
	}
	left := max(c.cfg.RetryFor-time.Since(r.firstFailure), waitLeft)
	outOfTime := pause >= left
	trustsNone := r.untrusted == r.failures // Waiting does not cure a bad certificate.
	if r.rounds() > 0 && (outOfTime || trustsNone) {
		if errors.Is(blamed, ErrOverQuota) {
			return blamed
		}
		return fmt.Errorf("%w: %w", ErrUnavailable, cause)
	}
	return clock.Sleep(ctx, pause)
}

// backoff is random, so that clients that failed together do not return together.
func backoff(rounds int) time.Duration {
	most := 50 * time.Millisecond << min(rounds, 5)
	return most/2 + rand.N(most/2)
}

// retry repeats an attempt until it gets a definite answer.
func retry[T any](ctx context.Context, c *Client, attempt func(replica int32, timeout time.Duration) (T, error)) (T, error) {
	for r := c.newRetrier(); ; {
		result, err := attempt(r.replica, r.timeout())
		if !transient(err) {
			return result, err
		}
		if err := r.failed(ctx, err, 0); err != nil {
			return result, err
		}
	}
}
