package client

import (
	"context"
	"time"

	"example.com/zklock/internal/clock"
)

// instant is a reading of two clocks, because Go's monotonic one may stand
// still during system suspend while the lease runs on.
type instant struct {
	monotonic time.Time
	boot      time.Duration
}

// bootClock keeps running during suspend. Tests replace it.
var bootClock = clock.Boot

func now() instant { return instant{time.Now(), bootClock()} }

func (i instant) elapsed() time.Duration {
	return max(time.Since(i.monotonic), bootClock()-i.boot)
}

// waitMargin divides a wait to give its margin for clock rate. That is finer
// than a TTL's, because all of it comes out of a lease that may be far shorter.
const waitMargin = 1000

// discount shortens a TTL by the margin for clock rate.
func discount(d time.Duration) time.Duration { return d - d/100 }

func sleep(ctx context.Context, d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-ctx.Done():
	}
	return ctx.Err()
}
