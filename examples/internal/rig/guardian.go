//go:build unix

package rig

import (
	"io"
	"os/exec"
	"syscall"
)

// guardian is a shell that cleans up once its input ends. The kernel ends that
// input however this process dies, so even SIGKILL leaves nothing behind.
type guardian struct {
	cmd      *exec.Cmd
	lifeline io.Closer
}

// startGuardian runs a script in a process group of its own, and returns once
// it has printed something or ended; ready says which.
func startGuardian(cmd *exec.Cmd, as *syscall.Credential) (g *guardian, ready bool, err error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Credential: as}
	lifeline, err := cmd.StdinPipe()
	if err != nil {
		return nil, false, err
	}
	output, err := cmd.StdoutPipe()
	if err != nil {
		return nil, false, err
	}
	if err := cmd.Start(); err != nil {
		return nil, false, err
	}
	n, _ := output.Read(make([]byte, 1))
	return &guardian{cmd, lifeline}, n == 1, nil
}

// release has the guardian clean up, and waits for it.
func (g *guardian) release() error {
	_ = g.lifeline.Close()
	return g.cmd.Wait()
}
