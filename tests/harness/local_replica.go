package harness

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"example.com/zklock/internal/ensemble"
)

// StartReplica implements Backend.
func (l *Local) StartReplica(_ context.Context, spec ReplicaSpec) (ReplicaNode, error) {
	args := []string{
		"serve", "--zk", strings.Join(spec.ZooKeeper, ","), "--zk-root", spec.Root,
		"--drain", "0", // a later flag overrides it
	}
	return l.launch(&localReplica{args: append(args, spec.Flags...), setup: spec.Setup, stderr: spec.Stderr})
}

// StartDev launches "zklock dev", and does not wait for it to listen.
func (l *Local) StartDev(dataDir string, flags ...string) (*Replica, error) {
	args := []string{"dev", "--data-dir", dataDir, "--zookeeper-home", l.install.Home}
	node, err := l.launch(&localReplica{args: append(args, flags...)})
	if err != nil {
		return nil, err
	}
	return withCaller(node)
}

// launch runs a zklock command that serves HTTP, on a free port.
func (l *Local) launch(r *localReplica) (ReplicaNode, error) {
	port, err := ensemble.FreePort()
	if err != nil {
		return nil, err
	}
	log, err := os.CreateTemp(l.dir, "replica-*.log")
	if err != nil {
		return nil, err
	}
	if err := log.Close(); err != nil {
		return nil, err
	}
	r.binary = l.binary
	r.addr = loopback(port)
	r.logPath = log.Name()
	r.env = l.ReplicaEnv()
	r.args = slices.Insert(r.args, 1, "--listen", r.addr)
	if err := r.Start(); err != nil {
		return nil, err
	}
	return r, nil
}

// ReplicaEnv is what a replica needs to serve on a new root. These are variables, which
// a flag such as --init=false overrides, and which an earlier release ignores.
func (l *Local) ReplicaEnv() []string {
	return []string{
		"ZKLOCK_INIT=true",
		"ZKLOCK_ZK_SNAPSHOT_SYNC=" + strconv.FormatBool(l.install.NeedsSnapshotSync()),
		noSleepAtExit,
	}
}

func loopback(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }

// localReplica is a replica run as a child process.
type localReplica struct {
	binary, addr, logPath string
	args, env             []string
	setup                 string
	stderr                *os.File

	mu     sync.Mutex
	latest *Process
}

func (r *localReplica) Addr() string { return r.addr }

func (r *localReplica) Start() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.latest != nil && !r.latest.Ended() {
		return nil
	}
	p, err := startProcess(r.command(), r.logPath)
	if err != nil {
		return err
	}
	dismiss, err := guard(p.Pid)
	if err != nil {
		return errors.Join(err, p.Kill())
	}
	go func() {
		<-p.ended
		dismiss()
	}()
	r.latest = p
	return nil
}

func (r *localReplica) command() *exec.Cmd {
	script := r.setup + "\n" + `exec "$@"`
	cmd := exec.Command("sh", slices.Concat([]string{"-ec", script, "sh", r.binary}, r.args)...)
	cmd.Env = Environment(r.env...)
	if r.stderr != nil {
		cmd.Stderr = r.stderr
	}
	return cmd
}

// guard kills pid if this process ends, however it ends, before dismiss is
// called: a shell waits for the end of a pipe that only we hold open. It
// ignores the signals that a terminal sends to the whole group, since a frozen
// replica would survive them.
func guard(pid int) (dismiss func(), err error) {
	shell := exec.Command("sh", "-c", `trap '' INT TERM HUP QUIT; read -r _; kill -9 "$0"`, strconv.Itoa(pid))
	if _, err := shell.StdinPipe(); err != nil {
		return nil, err
	}
	if err := shell.Start(); err != nil {
		return nil, fmt.Errorf("starting the replica's guard: %w", err)
	}
	return func() {
		_ = shell.Process.Kill()
		_ = shell.Wait()
	}, nil
}

func (r *localReplica) current() *Process {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.latest
}

func (r *localReplica) Kill() error {
	p := r.current()
	if err := p.Kill(); err != nil && !errors.Is(err, os.ErrProcessDone) {
		return err
	}
	<-p.ended
	return nil
}

func (r *localReplica) Freeze() error    { return freeze(r.current().Process) }
func (r *localReplica) Thaw() error      { return thaw(r.current().Process) }
func (r *localReplica) Terminate() error { return r.Signal(syscall.SIGTERM) }

// Signal sends any signal to a replica that runs as a local process.
func (r *localReplica) Signal(sig os.Signal) error { return r.current().Signal(sig) }

func (r *localReplica) Wait(ctx context.Context) (int, error) { return r.current().Wait(ctx) }

func (r *localReplica) Log() (string, error) {
	log, err := os.ReadFile(r.logPath)
	return string(log), err
}
