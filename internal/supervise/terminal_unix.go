//go:build unix

package supervise

import (
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// terminal is the controlling terminal. A nil one does nothing.
type terminal struct {
	fd    int
	modes *term.State // from before it was given away; nil if it was not
}

func openTerminal() *terminal {
	fd, err := unix.Open("/dev/tty", unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	return &terminal{fd: fd}
}

// ours reports whether this process is in the foreground.
func (t *terminal) ours() bool { return t != nil && t.foreground() == ownGroup() }

func (t *terminal) foreground() int {
	group, err := unix.IoctlGetInt(t.fd, unix.TIOCGPGRP)
	if err != nil {
		return 0
	}
	return group
}

// offer makes a command start in the foreground, unless its input or output
// suggests a pipeline, whose pager would lose the terminal. Such a command gets
// the terminal when it first uses it.
func (t *terminal) offer(attr *syscall.SysProcAttr) {
	out, err := os.Stdout.Stat()
	piped := err != nil || out.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) != 0
	if t.ours() && term.IsTerminal(0) && !piped {
		t.modes, _ = term.GetState(t.fd)
		attr.Foreground, attr.Ctty = true, t.fd
	}
}

func (t *terminal) give(group int) {
	if t.modes == nil {
		t.modes, _ = term.GetState(t.fd)
	}
	_ = unix.IoctlSetPointerInt(t.fd, unix.TIOCSPGRP, group) // fails only on a terminal that has hung up
}

// close takes the terminal back, unless a shell has done so meanwhile. A command
// that was killed had no chance to undo raw mode, so that is done for it.
// It reports whether the command had the terminal to the end.
func (t *terminal) close(killed bool) bool {
	if t == nil {
		return false
	}
	defer unix.Close(t.fd)
	if t.modes == nil || syscall.Kill(-t.foreground(), 0) == nil {
		return false
	}
	t.give(ownGroup())
	if killed {
		_ = term.Restore(t.fd, t.modes)
	}
	return true
}

func ownGroup() int {
	group, _ := unix.Getpgid(0) // cannot fail for this process
	return group
}
