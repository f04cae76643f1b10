//go:build unix

package goclient_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/zklock/client"
	"example.com/zklock/tests/harness"
)

func TestTheSchedulerExampleHasOneLeaderAtATime(t *testing.T) {
	t.Parallel()
	binary := filepath.Join(t.TempDir(), "scheduler")
	out, err := exec.Command("go", "build", "-buildvcs=false", "-o", binary, "../../../examples/scheduler").CombinedOutput()
	require.NoError(t, err, "%s", out)
	jobs, err := os.OpenFile(binary+".out", os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	require.NoError(t, err)
	defer jobs.Close()

	replica := cluster.Replica(t, harness.NewRoot())
	schedulers := map[int]*exec.Cmd{}
	for range 3 {
		cmd := exec.CommandContext(t.Context(), binary, "-url", "http://"+replica.Addr(), "-ttl", "5s", "-every", "20ms")
		cmd.Stdout = jobs
		require.NoError(t, cmd.Start())
		t.Cleanup(func() { _ = cmd.Wait() })
		schedulers[cmd.Process.Pid] = cmd
	}
	awaitWaiters(t, connect(t, client.Config{}, replica), "scheduler", 2)

	// leader waits for a job with a higher token than any it has returned for.
	var highest int64
	leader := func() (cmd *exec.Cmd) {
		harness.Eventually(t, func() error {
			text, err := os.ReadFile(jobs.Name())
			require.NoError(t, err)
			var pid int
			var token int64
			for line := range strings.Lines(string(text[:strings.LastIndex(string(text), "\n")+1])) {
				previous := token
				_, err := fmt.Sscanf(line, "job run by process %d with token %d\n", &pid, &token)
				require.NoError(t, err)
				require.GreaterOrEqual(t, token, previous, "two leaders overlapped")
			}
			if token <= highest {
				return fmt.Errorf("no job after those of token %d", highest)
			}
			cmd, highest = schedulers[pid], token
			return nil
		})
		return cmd
	}

	require.NoError(t, leader().Process.Kill())
	second := leader()
	require.NoError(t, second.Process.Signal(syscall.SIGTERM))
	require.NoError(t, second.Wait())

	// A leader that loses the lock stands by, and here has no rival left.
	third := leader()
	replica.OK(t, harness.Release("scheduler", highest))
	require.Same(t, third, leader())
}
