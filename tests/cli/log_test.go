//go:build unix

package cli_test

import (
	"fmt"
	"net/http"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"
	"github.com/stretchr/testify/require"

	"example.com/zklock/internal/ensemble"
	"example.com/zklock/tests/harness"
)

// tests/production has the log's other destinations.
func TestATerminalThatNobodyReadsStopsNeitherAReplicaNorItsExit(t *testing.T) {
	t.Parallel()
	port, err := ensemble.FreePort()
	require.NoError(t, err)
	addr := fmt.Sprintf("127.0.0.1:%d", port)
	cmd := exec.CommandContext(harness.Context(t), binary, "serve", "--listen", addr, "--log-level", "debug",
		"--zk", strings.Join(harness.Addrs(cluster), ","), "--zk-root", harness.NewRoot())
	cmd.Env = cluster.Local(t).ReplicaEnv()
	screen, err := pty.Start(cmd)
	require.NoError(t, err)
	defer screen.Close()
	caller, err := harness.NewCaller(addr)
	require.NoError(t, err)
	require.NoError(t, caller.WaitFor(harness.Context(t), "/readyz"))

	for range 200 {
		caller.Unchecked().Send(t, harness.Get("/"+strings.Repeat("x", 1024))).Want(t, http.StatusNotFound)
	}
	caller.OK(t, caller.OK(t, harness.Acquire("job", harness.Claim{Key: harness.NewKey()})).Release())
	require.NoError(t, cmd.Process.Signal(syscall.SIGTERM))
	require.NoError(t, cmd.Wait())
}
