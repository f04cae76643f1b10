//go:build unix

package ensemble

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
)

// guardianScript kills its own process group when its input ends, which the
// kernel brings about however this process dies. It must survive SIGHUP, which
// is sent to an orphaned group that has a frozen member. The echo says that the
// trap is in place.
const guardianScript = `trap '' HUP INT TERM; echo; read -r line; kill -s KILL 0`

// startGuarded starts cmd so that it cannot outlive this process. The caller
// calls release once cmd has ended.
//
// The guardian starts first, in a new process group that cmd joins before it
// executes, so there is no moment at which cmd is unguarded. The separate group
// also keeps the terminal's signals away. Pdeathsig would not do: it exists only
// on Linux, and fires when the starting thread ends rather than the process.
func startGuarded(cmd *exec.Cmd) (release func(), err error) {
	guardian := exec.Command("/bin/sh", "-c", guardianScript, "zklock-guardian")
	guardian.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	lifeline, err := guardian.StdinPipe()
	if err != nil {
		return nil, err
	}
	armed, err := guardian.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := guardian.Start(); err != nil {
		return nil, fmt.Errorf("start its guardian: %w", err)
	}
	release = func() {
		_ = lifeline.Close()
		_ = guardian.Wait() // it always ends by killing itself
	}
	if _, err := io.ReadFull(armed, make([]byte, 1)); err != nil {
		release()
		return nil, fmt.Errorf("its guardian ended early: %w", err)
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: guardian.Process.Pid}
	if err := cmd.Start(); err != nil {
		release()
		return nil, err
	}
	return release, nil
}

func suspend(p *os.Process) error {
	if err := p.Signal(syscall.SIGSTOP); err != nil {
		return err
	}
	return awaitStopped(p)
}

func resume(p *os.Process) error { return p.Signal(syscall.SIGCONT) }
