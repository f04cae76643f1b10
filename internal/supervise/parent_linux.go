package supervise

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// bindToParent ends the command itself even if its guardian is killed along with
// us. It also has us adopt the command's orphans, since a container may have
// no init to reap them.
func bindToParent(attr *syscall.SysProcAttr) {
	attr.Pdeathsig = syscall.SIGKILL
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) // failing that, init adopts them
}

// executable names this program even after an upgrade has replaced its file.
func executable() (string, error) { return "/proc/self/exe", nil }
