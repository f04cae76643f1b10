//go:build unix

package cli_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/creack/pty"
	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

// tests/production has the log's other destinations.
func TestATerminalThatNobodyReadsStopsNeitherAReplicaNorItsExit(t *testing.T) {
	t.Parallel()
	screen, terminal, err := pty.Open()
	require.NoError(t, err)
	t.Cleanup(func() { _, _ = screen.Close(), terminal.Close() })
	r := cluster.Ready(t, harness.ReplicaSpec{Root: harness.NewRoot(), Flags: []string{"--log-level", "debug"}, Stderr: terminal})
	caller := r.Unchecked()
	for range 200 {
		caller.Send(t, harness.Get("/"+strings.Repeat("x", 1024))).Want(t, http.StatusNotFound)
	}
	r.OK(t, r.OK(t, harness.Take("job")).Release().Keyed())
	r.Stop(t)
}
