// Package clock measures time across a system suspend. Go's monotonic clock may
// stand still during one, while a lease runs on. It also has a sleep that a context ends,
// and reads durations as people write them.
package clock

import "time"

// Instant is a reading of both clocks.
type Instant struct {
	Monotonic time.Time
	boot      time.Duration
}

// Now reads both clocks.
func Now() Instant { return Instant{time.Now(), Boot()} }

// Sub returns i minus earlier, by the clock that makes it larger.
func (i Instant) Sub(earlier Instant) time.Duration {
	return max(i.Monotonic.Sub(earlier.Monotonic), i.boot-earlier.boot)
}
