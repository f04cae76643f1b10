//go:build unix && !linux

package supervise

import (
	"os"
	"syscall"
)

// bindToParent does nothing on these systems, where only the guardian ends the
// command if we die.
func bindToParent(*syscall.SysProcAttr) {}

func executable() (string, error) { return os.Executable() }
