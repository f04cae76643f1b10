package capacity

import (
	"math"
	"os"
	"runtime/debug"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"example.com/zklock/internal/files"
)

// Discover returns the resources of this process. Unless GOMEMLIMIT is set, it also
// tells the collector of a cgroup's limit, which Go does not notice by itself.
func Discover() Resources {
	memory := debug.SetMemoryLimit(-1) // a negative value only asks
	// An error means that there is no cgroup, or that it has no limit.
	if cgroup, err := memlimit.FromCgroup(); err == nil && cgroup > 0 && cgroup < uint64(memory) {
		memory = int64(cgroup)
		if os.Getenv("GOMEMLIMIT") == "" {
			debug.SetMemoryLimit(memory / 10 * 9) // the rest is for the program's code, and sockets
		}
	}
	if memory == math.MaxInt64 {
		memory = 0
	}
	return Resources{Files: files.Limit(), MemoryBytes: memory}
}
