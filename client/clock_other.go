//go:build !linux && !darwin

package client

import "time"

// systemBootClock falls back on the wall clock. Setting that forward can end a
// lease early, which is safe; setting it back has no effect.
func systemBootClock() time.Duration { return time.Duration(time.Now().UnixNano()) }
