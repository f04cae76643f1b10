package client

import (
	"time"

	"example.com/zklock/client/internal/double"
	"example.com/zklock/internal/clock"
)

// instant is a reading of two clocks, because Go's monotonic one may stand
// still during system suspend while the lease runs on.
type instant struct {
	monotonic time.Time
	boot      time.Duration

	// With a double, the jumps of its clock since this reading count too.
	double  double.Service
	skipped time.Duration
}

// bootClock keeps running during suspend. Tests replace it.
var bootClock = clock.Boot

func now() instant { return instant{monotonic: time.Now(), boot: bootClock()} }

// following returns the instant with the jumps that d makes from now on. d may be nil.
func (i instant) following(d double.Service) instant {
	i.double = d
	if d != nil {
		i.skipped = d.Skipped()
	}
	return i
}

// withoutJumps is for a lease that renews itself, which the double keeps through any jump.
func (i instant) withoutJumps() instant { return i.following(nil) }

func (i instant) elapsed() time.Duration {
	elapsed := max(time.Since(i.monotonic), bootClock()-i.boot)
	if i.double != nil {
		elapsed += i.double.Skipped() - i.skipped
	}
	return elapsed
}

// Our clock may run slower than the service's, so we count on only 99.9% of a wait
// and 99% of a TTL. The margin of a wait is smaller because all of it is deducted
// from the lease, which may be far shorter than the wait was.
const waitMarginDivisor = 1000

// safeTTL is the part of a TTL that a holder may count on.
func safeTTL(d time.Duration) time.Duration { return d - d/100 }
