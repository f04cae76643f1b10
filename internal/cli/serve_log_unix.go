//go:build unix

package cli

import (
	"os/signal"
	"syscall"
)

// ignoreTerminalStops lets a replica in the background log to a terminal that is
// set to stop such jobs (stty tostop).
func ignoreTerminalStops() { signal.Ignore(syscall.SIGTTOU) }
