// Package double joins a client to the service in memory of package locktest.
package double

import (
	"context"
	"time"
)

// Service is what a client's transport also offers if it is the double.
type Service interface {
	// Skipped is how far tests have moved the clock.
	Skipped() time.Duration
	// AfterChange has refresh called whenever a test has moved the clock or ended a lease.
	AfterChange(refresh func())
}

type renewedKey struct{}

// WithRenewal marks the context of an acquisition whose client will renew the lease,
// for maxHold or, if that is 0, until it is released. The double then keeps that
// lease through a jump of the clock, as those renewals would have.
func WithRenewal(ctx context.Context, maxHold time.Duration) context.Context {
	return context.WithValue(ctx, renewedKey{}, maxHold)
}

// Renewal returns what WithRenewal was given, if it made ctx.
func Renewal(ctx context.Context) (maxHold time.Duration, renewed bool) {
	maxHold, renewed = ctx.Value(renewedKey{}).(time.Duration)
	return maxHold, renewed
}

type waitKey struct{}

// WithWaitLeft tells the double how long the acquisition waits in all, of which one request
// has only a slice. So a jump of the clock can end waits and leases in their true order.
func WithWaitLeft(ctx context.Context, left time.Duration) context.Context {
	return context.WithValue(ctx, waitKey{}, left)
}

// WaitLeft returns what WithWaitLeft was given, or 0.
func WaitLeft(ctx context.Context) time.Duration {
	left, _ := ctx.Value(waitKey{}).(time.Duration)
	return left
}
