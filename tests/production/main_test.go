// Package production_test runs replicas as an operator would: with keys and
// certificates, behind a proxy, through restarts, and among unruly callers.
package production_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

// long is a TTL that no test outlasts.
const long = 10 * time.Minute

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
	replica := cluster.Launch(t, harness.ReplicaSpec{Root: root, Flags: flags})
	require.NoError(t, replica.WaitReady(harness.Context(t)))
	return replica
}

// zklock runs a command to its end.
func zklock(t *testing.T, args ...string) (stdout, stderr string, status int) {
	t.Helper()
	var out, errs bytes.Buffer
	cmd := exec.CommandContext(harness.Context(t), cluster.Backend.(*harness.Local).Binary(), args...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "ZKLOCK_") })
	cmd.Env = append(cmd.Env, "GORACE=atexit_sleep_ms=0")
	cmd.Stdout, cmd.Stderr = &out, &errs
	require.NoError(t, cmd.Start())
	_ = cmd.Wait() // the status says it all
	return out.String(), errs.String(), cmd.ProcessState.ExitCode()
}

func acquire(name string) harness.Request {
	return harness.Acquire(name, harness.Claim{TTL: long, Owner: "job-1", Key: harness.NewKey()})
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

func requireCleanExit(t *testing.T, replica *harness.Replica) {
	t.Helper()
	status, err := replica.Wait(harness.Context(t))
	require.NoError(t, err)
	require.Zero(t, status)
}

func write(t *testing.T, path, text string) {
	t.Helper()
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
}
