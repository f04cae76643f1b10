// Package production_test runs replicas as an operator would: with keys and
// certificates, behind a proxy, through restarts, and among unruly callers.
package production_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

var cluster harness.Cluster

func TestMain(m *testing.M) {
	os.Exit(harness.Main(harness.EnsembleSpec{Servers: 3}, func(shared harness.Cluster) error {
		cluster = shared
		return harness.Run(m)
	}))
}

// start returns a ready replica with these flags.
func start(t *testing.T, root string, flags ...string) *harness.Replica {
	t.Helper()
	return cluster.Ready(t, harness.ReplicaSpec{Root: root, Flags: flags})
}

// zklock runs a command to its end.
func zklock(t *testing.T, args ...string) (stdout, stderr string, status int) {
	t.Helper()
	return harness.Exec(t, cluster.Local(t).Binary(), args...)
}

func logOf(t *testing.T, replica *harness.Replica) string {
	t.Helper()
	log, err := replica.Log()
	require.NoError(t, err)
	return log
}

func awaitLog(t *testing.T, replica *harness.Replica, text string) {
	t.Helper()
	harness.Eventually(t, func() error { return contains(logOf(t, replica), text) })
}

func contains(text, part string) error {
	if !strings.Contains(text, part) {
		return fmt.Errorf("%q has not appeared", part)
	}
	return nil
}

func awaitStatus(t *testing.T, replica *harness.Replica, r harness.Request, status int) {
	t.Helper()
	harness.Eventually(t, func() error {
		if answer := replica.Send(t, r); answer.Status != status {
			return fmt.Errorf("%v; want %d", answer, status)
		}
		return nil
	})
}

// awaitMetrics returns the first scrape that has all of these lines.
func awaitMetrics(t *testing.T, replica *harness.Replica, lines ...string) (scraped string) {
	t.Helper()
	harness.Eventually(t, func() error {
		scraped = string(replica.OK(t, harness.Get("/metrics")).Body)
		for _, line := range lines {
			if !strings.Contains(scraped, "\n"+line+"\n") {
				return fmt.Errorf("the metrics lack %q", line)
			}
		}
		return nil
	})
	return scraped
}

func write(t *testing.T, path, text string) {
	t.Helper()
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
}
