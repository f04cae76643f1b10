//go:build unix && !linux

package supervise

import (
	"os"
	"syscall"
)

// bindToParent has nothing to add here: the guardian is the only bond.
func bindToParent(*syscall.SysProcAttr) {}

func executable() (string, error) { return os.Executable() }
