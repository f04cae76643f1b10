//go:build unix

// Package cli_test runs the client commands against real replicas.
package cli_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

var (
	cluster harness.Cluster
	binary  string
	// replica serves every test that does not break it.
	replica *harness.Replica
)

func TestMain(m *testing.M) {
	os.Exit(harness.Main(harness.EnsembleSpec{Servers: 1}, func(shared harness.Cluster) (err error) {
		cluster, binary = shared, shared.Backend.(*harness.Local).Binary()
		ctx, cancel := context.WithTimeout(context.Background(), harness.Patience)
		defer cancel()
		replica, err = harness.StartReplica(ctx, shared.Backend, harness.ReplicaSpec{ZooKeeper: harness.Addrs(shared), Root: harness.NewRoot()})
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, replica.Close()) }()
		if err := replica.WaitReady(ctx); err != nil {
			return err
		}
		return harness.Run(m)
	}))
}

// environment has none of the developer's own ZKLOCK variables.
func environment(t *testing.T, service *harness.Replica) []string {
	bin := t.TempDir()
	require.NoError(t, os.Symlink(binary, filepath.Join(bin, "zklock")))
	return []string{"PATH=" + bin + ":" + os.Getenv("PATH"), "ZKLOCK_URL=http://" + service.Addr(), "GORACE=atexit_sleep_ms=0"}
}

// process is a running zklock, with a directory of its own.
type process struct {
	*harness.Process
	Dir string
	t   *testing.T
}

func start(t *testing.T, args ...string) *process {
	cmd := exec.Command(binary, args...)
	cmd.Dir = t.TempDir()
	cmd.Env = environment(t, replica)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // away from the developer's terminal
	p := &process{harness.Start(t, cmd), cmd.Dir, t}
	t.Cleanup(func() { _ = p.Kill() }) // It would pass SIGTERM on, and its command may ignore that.
	return p
}

// run starts a shell script under a lock that is named after the test.
func run(t *testing.T, script string, flags ...string) *process {
	return start(t, append(append([]string{"run"}, flags...), lockName(t), "--", "sh", "-c", script)...)
}

// lockName differs between the repeats of go test -count.
func lockName(t *testing.T) string { return fmt.Sprintf("%s-%p", t.Name(), t) }

func (p *process) file(name string) string {
	data, _ := os.ReadFile(filepath.Join(p.Dir, name)) // a missing one is empty
	return string(data)
}

// number waits for the script to write a number to a file.
func (p *process) number(name string) (n int64) {
	p.t.Helper()
	harness.Eventually(p.t, func() (err error) {
		if n, err = strconv.ParseInt(strings.TrimSpace(p.file(name)), 10, 64); err != nil {
			return fmt.Errorf("no number in %s", name)
		}
		return nil
	})
	return n
}

func (p *process) signal(sig syscall.Signal) { require.NoError(p.t, p.Signal(sig)) }

func (p *process) wantExit(status int) {
	p.t.Helper()
	require.Equal(p.t, status, p.ExitStatus(p.t))
}

// running does not count a zombie, which a container's init may never reap.
func running(t *testing.T, pid int64) bool {
	state, err := exec.Command("ps", "-o", "stat=", "-p", strconv.FormatInt(pid, 10)).Output()
	if _, none := errors.AsType[*exec.ExitError](err); !none {
		require.NoError(t, err)
	}
	return err == nil && !strings.HasPrefix(strings.TrimSpace(string(state)), "Z")
}

// succeed queues behind the test's lock, and returns when it is granted.
func succeed(t *testing.T, service *harness.Replica) {
	service.Settle(t, harness.Acquire(lockName(t), harness.Claim{Wait: 45 * time.Second, Key: harness.NewKey()})).Want(t, 200)
}

func awaitWaiter(t *testing.T) {
	harness.Eventually(t, func() error {
		if replica.OK(t, harness.Inspect(lockName(t))).State.WaiterCount == 0 {
			return errors.New("nobody waits")
		}
		return nil
	})
}
