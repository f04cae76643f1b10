package zookeeper_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/zklock/internal/ensemble"
	"example.com/zklock/tests/harness"
)

// offline stops every server, changes each one's version-2 directory, and starts them again.
func offline(t *testing.T, zk *ensemble.Ensemble, change func(i int, dir string)) {
	for _, server := range zk.Servers() {
		server.Kill()
	}
	for i, server := range zk.Servers() {
		change(i, filepath.Join(server.DataDir(), "version-2"))
	}
	for _, server := range zk.Servers() {
		require.NoError(t, server.Start())
	}
	require.NoError(t, zk.WaitReady(harness.Context(t)))
}

func TestTokensAfterADisaster(t *testing.T) {
	zk, backups := start(t, ensemble.Config{Servers: 3}), t.TempDir()
	running := launch(t, zk.Addrs())
	var highest int64
	issue := func(r *harness.Replica) {
		t.Helper()
		for range 20 {
			grant := r.Settle(t, acquire("x")).Want(t, http.StatusOK)
			require.Greater(t, grant.Lease.Token, highest)
			highest = grant.Lease.Token
			r.Settle(t, grant.Release()).Want(t, http.StatusNoContent, http.StatusGone)
		}
	}
	issue(running)
	offline(t, zk, func(i int, dir string) {
		require.NoError(t, os.CopyFS(filepath.Join(backups, fmt.Sprint(i)), os.DirFS(dir)))
	})
	offline(t, zk, func(int, string) {}) // an election that the backup knows nothing of
	issue(running)

	for _, disaster := range []string{"restore", "wipe"} {
		t.Log(disaster)
		offline(t, zk, func(i int, dir string) {
			require.NoError(t, os.RemoveAll(dir))
			if disaster == "restore" {
				require.NoError(t, os.CopyFS(dir, os.DirFS(filepath.Join(backups, fmt.Sprint(i)))))
			}
		})
		fresh := launch(t, zk.Addrs(), "--min-token", fmt.Sprint(highest))
		for _, r := range []*harness.Replica{running, fresh} {
			awaitLog(t, r, fmt.Sprintf("epoch above %d,", highest>>32)) // before any request
			for range 5 {
				refusal := r.Send(t, acquire("x")).WantProblem(t, http.StatusServiceUnavailable, "unavailable")
				require.Contains(t, refusal.Problem.Detail, "wiped or restored")
			}
			r.Send(t, harness.Get("/readyz")).Want(t, http.StatusServiceUnavailable)
		}

		procedure := harness.Examples(t, "docs/recovery.md", "sh")[0]
		offline(t, zk, func(_ int, dir string) {
			harness.NewShell(dir, "DATA_DIR=..", fmt.Sprint("HIGHEST_TOKEN=", highest)).Run(t, procedure)
		})
		issue(fresh)
		issue(running)
		require.NoError(t, fresh.Close())
	}
}
