package clock

import (
	"time"

	"golang.org/x/sys/unix"
)

// Boot reads a clock that keeps running while the system is suspended.
func Boot() time.Duration {
	var ts unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &ts) // on failure it stays 0, and the monotonic clock decides
	return time.Duration(ts.Nano())
}
