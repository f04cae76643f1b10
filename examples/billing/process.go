//go:build unix

package main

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
	g, ready, err := startGuardian(exec.Command("/bin/sh", "-c", script, "billing-workers"), nil)
	if err == nil && !ready {
		return nil, errors.Join(errors.New("the workers' guardian ended early"), g.release())
	}
	return g, err
}

// process is the parent's handle on a worker.
type process struct {
	name    string
	cmd     *exec.Cmd
	orders  *json.Encoder
	reports *json.Decoder
}

// hire starts a worker, which is killed when ctx ends. No wait for it is
// endless, because it gives up on a charge that takes too long, and exits.
func (s *stage) hire(ctx context.Context, name string) (*process, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, self, "worker", "--name="+name, "--prefix="+s.prefix, "--url="+s.URL, "--ttl="+s.TTL.String())
	cmd.Env = append(os.Environ(), "BILLING_DATABASE="+s.database.url)
	cmd.Stderr = os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: s.crew.cmd.Process.Pid}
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
	return &process{name, cmd, json.NewEncoder(input), json.NewDecoder(output)}, nil
}

func (p *process) dismiss() {
	_ = p.cmd.Process.Kill()
	_ = p.cmd.Wait()
}

func (p *process) freeze() error { return p.cmd.Process.Signal(syscall.SIGSTOP) }
func (p *process) thaw() error   { return p.cmd.Process.Signal(syscall.SIGCONT) }

// begin returns once the worker has taken the lock and read the invoice.
func (p *process) begin(order charge) (report, error) {
	for range maxAttempts {
		if err := p.orders.Encode(order); err != nil {
			return report{}, err
		}
		if r, err := p.next(); err != nil || r.Step == stepRead {
			return r, err
		}
	}
	return report{}, fmt.Errorf("%s could not read in %d attempts; try a longer --ttl", p.name, maxAttempts)
}

// finish lets the worker write, and returns what came of it.
func (p *process) finish() (report, error) {
	if err := p.orders.Encode(struct{}{}); err != nil {
		return report{}, err
	}
	return p.next()
}

// maxAttempts allows for a busy machine, which can cost any worker its lease.
const maxAttempts = 10

// charge repeats an order until it is written. That is safe, because a refused
// write has changed nothing.
func (p *process) charge(order charge) (report, error) {
	for range maxAttempts {
		if _, err := p.begin(order); err != nil {
			return report{}, err
		}
		if r, err := p.finish(); err != nil || r.Step == stepWritten {
			return r, err
		}
	}
	return report{}, fmt.Errorf("%s could not write in %d attempts; try a longer --ttl", p.name, maxAttempts)
}

func (p *process) next() (r report, err error) {
	if err := p.reports.Decode(&r); err != nil {
		return r, fmt.Errorf("%s has stopped: %w", p.name, err)
	}
	return r, nil
}
