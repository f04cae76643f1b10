//go:build unix

package ensemble_test

import (
	"context"
	"errors"
	"fmt"
	"os"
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

// ZooKeeper cannot be made to lose its race, so a script ends as it does, and then runs it.
func TestOnlyAServerThatLosesTheReplayRaceIsStartedAgain(t *testing.T) {
	const raced = "Committed proposal cached out of order: 0x100000088 is not the next proposal of 0x100000086"
	for name, c := range map[string]struct {
		says          string
		status, times int
		serves        bool
	}{
		"the race":                {raced, 0, 2, true},
		"the race without an end": {raced, 0, 100, false},
		"a hole in the log":       {raced, 1, 1, false},
		"another cause":           {"QuorumPeer main thread exited", 0, 1, false},
	} {
		t.Run(name, func(t *testing.T) {
			cfg := config(t, 1)
			t.Setenv("REAL_JAVA", cfg.Install.Java)
			cfg.Install.Java = filepath.Join(t.TempDir(), "java")
			script := fmt.Sprintf(`#!/bin/sh
echo >>runs
[ $(wc -l <runs) -gt %d ] && exec "$REAL_JAVA" "$@"
echo '%s'
exit %d
`, c.times, c.says, c.status)
			require.NoError(t, os.WriteFile(cfg.Install.Java, []byte(script), 0o700))

			e, err := ensemble.Start(t.Context(), cfg)
			if err == nil {
				defer e.Stop()
			}
			if c.serves {
				require.NoError(t, err)
			} else {
				require.ErrorContains(t, err, c.says)
			}
		})
	}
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
