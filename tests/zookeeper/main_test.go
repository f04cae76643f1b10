// Package zookeeper_test covers what needs a hand on the servers themselves:
// their files, their TLS port, their ACLs, and settings that change how they
// treat sessions and requests.
package zookeeper_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

const root = "/zklock"

// replicas only launches replicas: each test runs servers of its own.
var replicas harness.Cluster

func TestMain(m *testing.M) { harness.MainWithOwnServers(m, &replicas) }

func launch(t *testing.T, servers []string, flags ...string) *harness.Replica {
	r := replicas.Launch(t, harness.ReplicaSpec{ZooKeeper: servers, Root: root, Flags: flags})
	harness.Must(t, r.WaitFor(harness.Context(t), "/healthz"))
	return r
}

// awaitLog returns the replica's log once it has the text.
func awaitLog(t *testing.T, r *harness.Replica, text string) (log string) {
	t.Helper()
	harness.Eventually(t, func() (err error) {
		if log, err = r.Log(); err == nil && !strings.Contains(log, text) {
			err = fmt.Errorf("the log does not say %q", text)
		}
		return err
	})
	return log
}

// awaitRefusal returns once the log, /readyz and a PUT all give the texts as their reason.
func awaitRefusal(t *testing.T, r *harness.Replica, texts ...string) {
	t.Helper()
	for _, text := range texts {
		awaitLog(t, r, text)
		for _, request := range []harness.Request{harness.Get("/readyz"), harness.Take("refused")} {
			harness.Eventually(t, func() error {
				answer := r.Send(t, request).WantProblem(t, http.StatusServiceUnavailable, "unavailable")
				if !strings.Contains(answer.Problem.Detail, text) {
					return fmt.Errorf("%v; want it to say %q", answer, text)
				}
				return nil
			})
		}
	}
}

func awaitGauge(t *testing.T, r *harness.Replica, name string, want int64) {
	t.Helper()
	harness.Eventually(t, func() error {
		if got := r.Gauge(t, name); got != want {
			return fmt.Errorf("%s is %d, and not %d", name, got, want)
		}
		return nil
	})
}

// shell is where an operator types zklock's commands.
func shell(t *testing.T, variables ...string) harness.Shell {
	binary := replicas.Backend.(*harness.Local).Binary()
	path := "PATH=" + filepath.Dir(binary) + string(os.PathListSeparator) + os.Getenv("PATH")
	return harness.NewShell(t.TempDir(), append(variables, path, "GORACE=atexit_sleep_ms=0")...)
}

// fails runs a command that must fail, and returns what it said.
func fails(t *testing.T, sh harness.Shell, command string) string {
	t.Helper()
	return sh.Run(t, "if "+command+" 2>&1; then exit 1; fi")
}

func write(t *testing.T, path, text string) string {
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}
