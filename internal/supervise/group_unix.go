//go:build unix

package supervise

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"
)

var handledSignals = []os.Signal{
	syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGUSR2,
	syscall.SIGALRM, syscall.SIGWINCH, syscall.SIGTSTP, syscall.SIGCHLD, syscall.SIGPIPE,
}

const noSuspending = "the command cannot be suspended while it holds the lock"

// group is the command's process group. The command leads it, so that programs
// that make themselves leaders, such as timeout and shells, stay in it.
type group struct {
	cmd      Command
	id       int
	guardian *guardian
	terminal *terminal // nil if there is none

	status        syscall.WaitStatus
	exited        bool
	interrupted   bool // we have passed on a SIGINT
	wantsTerminal bool // stopped for using the terminal from the background
}

func start(cmd Command) (*group, error) {
	guardian, err := startGuardian(cmd.GuardArgs)
	if err != nil {
		return nil, fmt.Errorf("starting the command's guardian: %w", err)
	}
	g := &group{cmd: cmd, guardian: guardian, terminal: openTerminal()}
	attr := &syscall.SysProcAttr{Setpgid: true}
	bindToParent(attr)
	g.terminal.offer(attr)

	// The parent that the command is bound to is this thread.
	runtime.LockOSThread()
	if cmd.TimeLeft() <= 0 {
		err = errors.New("the time ran out before the command could start")
	} else if g.id, err = syscall.ForkExec(cmd.Path, cmd.Args, &syscall.ProcAttr{Env: cmd.Env, Files: []uintptr{0, 1, 2}, Sys: attr}); err != nil {
		err = &StartError{err}
	} else {
		g.tend()
	}
	// From the background, these would stop us. The command must not inherit this.
	signal.Ignore(syscall.SIGTTOU, syscall.SIGTTIN)
	if err != nil {
		g.close()
		return nil, err
	}
	return g, nil
}

// poll reaps every child, adopted ones included, because a zombie would count
// as a member of the group.
func (g *group) poll() (status int, exited bool) {
	for {
		var ws syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &ws, syscall.WNOHANG|syscall.WUNTRACED, nil)
		switch {
		case errors.Is(err, syscall.EINTR):
		case pid <= 0 && g.status.Signaled():
			return 128 + int(g.status.Signal()), g.exited
		case pid <= 0:
			return g.status.ExitStatus(), g.exited
		case pid != g.id:
		case ws.Exited() || ws.Signaled():
			g.status, g.exited = ws, true
		default:
			g.stopped(ws.StopSignal())
		}
	}
}

// stopped undoes Ctrl-Z. Suspending the job would end its renewals and so kill
// it, and suspending the command alone would leave the terminal with no reader.
func (g *group) stopped(by syscall.Signal) {
	switch by {
	case syscall.SIGTSTP:
		go g.cmd.Notify(noSuspending)
		g.signal(syscall.SIGCONT)
	case syscall.SIGTTIN, syscall.SIGTTOU:
		g.wantsTerminal = true
		if !g.terminal.ours() {
			go g.cmd.Notify("the command needs the terminal, and holds the lock meanwhile; bring it to the foreground")
		}
	}
}

// tend keeps the guardian's deadline current, and hands over a terminal that
// the command is waiting for.
func (g *group) tend() {
	g.guardian.arm(g.id, g.cmd.TimeLeft)
	if g.wantsTerminal && g.terminal.ours() {
		g.wantsTerminal = false
		g.terminal.give(g.id)
		g.signal(syscall.SIGCONT)
	}
}

func (g *group) handle(sig os.Signal) {
	switch sig {
	case syscall.SIGCHLD, syscall.SIGPIPE:
	case syscall.SIGTSTP:
		go g.cmd.Notify(noSuspending)
	case syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM:
		g.interrupted = g.interrupted || sig == syscall.SIGINT
		g.signal(sig.(syscall.Signal))
		g.signal(syscall.SIGCONT) // a stopped process would not act on it
	default:
		g.signal(sig.(syscall.Signal))
	}
}

// signal has no use for an error: empty tells whether it worked.
func (g *group) signal(sig syscall.Signal) { _ = syscall.Kill(-g.id, sig) }

func (g *group) terminate()  { g.handle(syscall.SIGTERM) }
func (g *group) kill()       { g.signal(syscall.SIGKILL) }
func (g *group) empty() bool { return errors.Is(syscall.Kill(-g.id, 0), syscall.ESRCH) }

func (g *group) close() Interrupt {
	g.guardian.dismiss()
	hadTerminal := g.terminal.close(g.status.Signaled())
	runtime.UnlockOSThread()
	switch {
	case !g.status.Signaled() || g.status.Signal() != syscall.SIGINT:
	case g.interrupted:
		return BySignal
	case hadTerminal:
		return ByTerminal
	}
	return NotInterrupted
}

// Raise ends this process with SIGINT, since a shell stops its script only if
// it got the signal and its child died of it. It returns where that cannot be done.
func (i Interrupt) Raise() {
	target := os.Getpid()
	if i == NotInterrupted || signal.Ignored(syscall.SIGINT) || target == 1 {
		return
	}
	if i == ByTerminal {
		target = 0 // our group, which Ctrl-C would have reached
	}
	signal.Reset(syscall.SIGINT)
	if syscall.Kill(target, syscall.SIGINT) == nil {
		time.Sleep(killTimeout) // another thread may be the one to take it
	}
}
