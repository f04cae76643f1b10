//go:build unix

package files

import (
	"math"
	"syscall"
)

// Limit is the soft limit, which Go has already raised as far as it can, or 0 if there is none.
func Limit() int {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) != nil || limit.Cur > math.MaxInt32 {
		return 0
	}
	return int(limit.Cur)
}
