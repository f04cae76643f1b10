//go:build unix

package rig

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
)

// guardWorkers starts the leader of the workers' process group. A frozen worker
// cannot notice that its parent has died, so somebody else must kill it.
func guardWorkers() (*guardian, error) {
	const script = `trap '' HUP INT TERM; echo ready; read -r line; kill -s KILL 0`
	g, ready, err := startGuardian(exec.Command("/bin/sh", "-c", script, "example-workers"), nil)
	if err == nil && !ready {
		return nil, errors.Join(errors.New("the workers' guardian ended early"), g.release())
	}
	return g, err
}

// Worker is the parent's handle on a process that speaks JSON lines.
type Worker struct {
	Name    string
	Orders  *json.Encoder // the process's input
	Reports *json.Decoder // its output
	cmd     *exec.Cmd
}

// StartWorker runs this program again, as "worker --name=NAME --prefix=PREFIX" and the
// flags. The database's URL holds a password, so it goes in EXAMPLE_DATABASE.
// The process is killed when ctx ends.
func (r *Rig) StartWorker(ctx context.Context, name string, flags ...string) (*Worker, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, self, append([]string{"worker", "--name=" + name, "--prefix=" + r.Prefix}, flags...)...)
	cmd.Env = append(os.Environ(), "EXAMPLE_DATABASE="+r.Database)
	cmd.Stderr = os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: r.workersGuardian.cmd.Process.Pid}
	input, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	output, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("start %s: %w", name, err)
	}
	return &Worker{name, json.NewEncoder(input), json.NewDecoder(output), cmd}, nil
}

// PID is the worker's process id.
func (w *Worker) PID() int { return w.cmd.Process.Pid }

// Freeze stops the process, as a long garbage collection or a suspended VM would.
func (w *Worker) Freeze() error { return w.cmd.Process.Signal(syscall.SIGSTOP) }

// Thaw lets a frozen process go on.
func (w *Worker) Thaw() error { return w.cmd.Process.Signal(syscall.SIGCONT) }

// Kill kills the process, and waits for it.
func (w *Worker) Kill() {
	_ = w.cmd.Process.Kill()
	_ = w.cmd.Wait()
}
