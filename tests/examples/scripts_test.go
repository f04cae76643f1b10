//go:build linux

package examples

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

// lockName needs escaping in a URL and quoting in a shell, and looks like a flag.
const lockName = "-reports/é $(x) 100%?"

// The scripts only call zklock run, whose own tests are in tests/cli.
func TestScriptsHandEverythingToTheWrapper(t *testing.T) {
	t.Parallel()
	bin := t.TempDir()
	require.NoError(t, os.Symlink(cluster.Backend.(*harness.Local).Binary(), filepath.Join(bin, "zklock")))
	for path, interpreter := range map[string]string{"bash/with-lock.sh": "bash", "python/with_lock.py": "python3"} {
		t.Run(interpreter, func(t *testing.T) {
			t.Parallel()
			need(t, interpreter)
			replica := cluster.Replica(t, harness.NewRoot())
			script := func(wait string, args ...string) *harness.Process {
				cmd := exec.Command("../../examples/"+path, args...)
				cmd.Env = append(os.Environ(), "PATH="+bin+":"+os.Getenv("PATH"), "ZKLOCK_URL=http://"+replica.Addr(), "TTL=60", "WAIT="+wait)
				cmd.Stdin = strings.NewReader("input\n")
				return harness.Start(t, cmd)
			}
			require.Equal(t, 64, script("0", lockName).ExitStatus(t))

			first := replica.OK(t, harness.Acquire(lockName, harness.Claim{TTL: 10 * time.Minute}))
			require.Equal(t, 75, script("0", lockName, "true").ExitStatus(t))

			waiter := script("60", lockName, "sh", "-c",
				`trap 'exit 7' TERM; read line; echo "$line [$0] [$1] $ZKLOCK_TOKEN."; while :; do sleep 0.1; done`, "--ttl", "a b")
			replica.AwaitWaiters(t, lockName, 1)
			replica.OK(t, first.Release())
			token := numbers(t, waiter.AwaitMatch(t, `input \[--ttl\] \[a b\] (\d+)\.`))[0]
			require.True(t, replica.OK(t, harness.Inspect(lockName)).State.HeldBy(token))

			require.NoError(t, waiter.Signal(syscall.SIGTERM))
			require.Equal(t, 7, waiter.ExitStatus(t))
			replica.WantFree(t, lockName)
		})
	}
}
