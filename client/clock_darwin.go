package client

import (
	"time"

	"golang.org/x/sys/unix"
)

func systemBootClock() time.Duration {
	var ts unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC_RAW, &ts) // on failure it stays 0, and the monotonic clock decides
	return time.Duration(ts.Nano())
}
