//go:build unix

package capacity

import (
	"math"
	"syscall"
)

// fileLimit reads the soft limit, which Go has already raised as far as it can.
func fileLimit() int {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) != nil || limit.Cur > math.MaxInt32 {
		return 0
	}
	return int(limit.Cur)
}
