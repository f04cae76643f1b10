package clock

import (
	"context"
	"time"
)

// Sleep waits for d on the monotonic clock. It returns the error of ctx if that
// has ended, or ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	if d > 0 {
		select {
		case <-time.After(d):
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}
