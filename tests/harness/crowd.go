package harness

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
)

// Sender sends one request, as Caller.Do does.
type Sender func(ctx context.Context, r Request) (Answer, error)

// Insist repeats a request while it gets 429, 503 or no answer, until ctx ends.
// It makes the request anew for each attempt.
func Insist(ctx context.Context, send Sender, request func() Request) (answer Answer, err error) {
	err = Poll(ctx, func() (err error) {
		answer, err = send(ctx, request())
		if err == nil && (answer.Status == http.StatusServiceUnavailable || answer.Status == http.StatusTooManyRequests) {
			return errors.New(answer.String())
		}
		return err
	})
	return answer, err
}

// AllOK insists on count requests, 64 at a time, and ends the test unless each
// is answered 200.
func (c *Caller) AllOK(t testing.TB, count int, request func(i int) Request) []Answer {
	t.Helper()
	answers := make([]Answer, count)
	group, ctx := errgroup.WithContext(t.Context())
	group.SetLimit(64)
	for i := range answers {
		group.Go(func() (err error) {
			ctx, cancel := context.WithTimeout(ctx, Patience)
			defer cancel()
			answers[i], err = Insist(ctx, c.Do, func() Request { return request(i) })
			if err == nil && answers[i].Status != http.StatusOK {
				return fmt.Errorf("%v; want status 200", answers[i])
			}
			return err
		})
	}
	Must(t, group.Wait())
	return answers
}

// Keep renews a lease three times in each TTL, as a careful holder does, until
// ctx ends. It returns an error if the lease was lost: a renewal was refused,
// or none was answered before the holder's deadline.
func Keep(ctx context.Context, send Sender, held Answer) error {
	ttl := time.Duration(held.Lease.TTLSeconds * float64(time.Second))
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(time.Until(held.Deadline().Add(-2 * ttl / 3))):
		}
		// A renewal that has begun is seen through, so that stopping hides no loss.
		inTime, cancel := context.WithDeadline(context.WithoutCancel(ctx), held.Deadline())
		renewal, err := Insist(inTime, send, held.Renewal)
		cancel()
		if err != nil {
			return fmt.Errorf("the lease on %q was not renewed by its deadline: %w", held.Lease.Name, err)
		}
		if renewal.Status != http.StatusOK {
			return fmt.Errorf("a lease was lost before its deadline: %v", renewal)
		}
		held = renewal
	}
}
