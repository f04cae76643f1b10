package client

import (
	"sync/atomic"
	"time"

	"example.com/zklock/internal/files"
)

// openWaits counts the waits of all the clients in the process.
var openWaits atomic.Int64

// waitSlot is the right to keep a connection open while waiting. Waits get half of the
// process's descriptors, so that holders can still renew and release. A caller without
// a slot asks from time to time instead.
type waitSlot struct{ taken bool }

// take reports whether the slot is now the caller's.
func (s *waitSlot) take() bool {
	if s.taken {
		return true
	}
	limit := int64(files.Limit())
	s.taken = openWaits.Add(1) <= limit/2 || limit == 0
	if !s.taken {
		openWaits.Add(-1)
	}
	return s.taken
}

func (s *waitSlot) giveBack() {
	if s.taken {
		openWaits.Add(-1)
	}
}

// gap is the least time between two requests that came back at once and brought nothing.
func (s *waitSlot) gap() time.Duration {
	if s.taken {
		return backoff(3)
	}
	return backoff(5)
}
