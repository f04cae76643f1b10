//go:build unix

package ensemble_test

import (
	"context"
	"errors"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/zklock/internal/ensemble"
)

func config(t *testing.T, servers int) ensemble.Config {
	t.Helper()
	install, err := ensemble.Find("")
	require.NoError(t, err)
	return ensemble.Config{Install: install, Dir: filepath.Join(t.TempDir(), "zoë's data"), Servers: servers}
}

func TestEnsembleRecoversFromFrozenAndKilledServers(t *testing.T) {
	ctx := t.Context()
	e, err := ensemble.Start(ctx, config(t, 3))
	require.NoError(t, err)
	defer e.Stop()

	first, err := e.Leader(ctx)
	require.NoError(t, err)
	old := e.Servers()[first]
	before, err := old.Status(ctx)
	require.NoError(t, err)
	require.Positive(t, before.Znodes)

	require.NoError(t, old.Freeze())
	brief, cancel := context.WithTimeout(ctx, 300*time.Millisecond)
	defer cancel()
	_, err = old.Status(brief)
	require.Error(t, err, "a frozen server answered")

	second, err := e.Leader(ctx)
	require.NoError(t, err)
	require.NotEqual(t, first, second)
	after, err := e.Servers()[second].Status(ctx)
	require.NoError(t, err)
	require.Greater(t, after.Zxid>>32, before.Zxid>>32, "an election starts an epoch")

	require.NoError(t, old.Thaw())
	require.NoError(t, e.WaitReady(ctx))

	require.NoError(t, old.Freeze())
	old.Kill()
	require.Zero(t, old.PID())
	require.NoError(t, old.Err())
	require.NoError(t, old.Start())
	require.NoError(t, e.WaitReady(ctx))
	_, err = old.Status(ctx)
	require.NoError(t, err)
	require.DirExists(t, filepath.Join(old.DataDir(), "version-2"))
}

func TestStartReportsTheLogOfAServerThatEnds(t *testing.T) {
	cfg := config(t, 1)
	cfg.Settings = map[string]string{"tickTime": "soon"}
	_, err := ensemble.Start(t.Context(), cfg)
	exit, ok := errors.AsType[*ensemble.ExitError](err)
	require.True(t, ok, "got %v", err)
	require.Contains(t, exit.LogTail, `"soon"`)
}

func TestFreePortNeverRepeats(t *testing.T) {
	// Without the reservation, 600 random picks repeat 999 times in 1,000.
	seen := map[int]bool{}
	for range 600 {
		port, err := ensemble.FreePort()
		require.NoError(t, err)
		require.False(t, seen[port], "port %d was given twice", port)
		require.Less(t, port, 32768)
		seen[port] = true
	}
}
