//go:build !linux && !darwin

package clock

import "time"

// Boot falls back on the wall clock. Setting that forward can end a
// lease early, which is safe; setting it back has no effect.
func Boot() time.Duration { return time.Duration(time.Now().UnixNano()) }
