//go:build unix

package production_test

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

// startAfter returns a ready replica that a shell runs after the commands in setup.
// Its log goes to stderr, unless that is nil.
func startAfter(t *testing.T, setup string, stderr *os.File, flags ...string) *harness.Replica {
	t.Helper()
	return cluster.Ready(t, harness.ReplicaSpec{Root: harness.NewRoot(), Flags: flags, Setup: setup, Stderr: stderr})
}

func metric(t *testing.T, replica *harness.Caller, name string) int {
	t.Helper()
	return metricIn(t, replica.OK(t, harness.Get("/metrics")), name)
}

func metricIn(t *testing.T, scrape harness.Answer, name string) int {
	t.Helper()
	found := regexp.MustCompile(`\n` + name + ` (\d+)\n`).FindSubmatch(scrape.Body)
	require.NotNil(t, found, name)
	value, err := strconv.Atoi(string(found[1]))
	require.NoError(t, err)
	return value
}

func awaitMetric(t *testing.T, replica *harness.Caller, name string, want int) {
	t.Helper()
	harness.Eventually(t, func() error {
		if got := metric(t, replica, name); got != want {
			return fmt.Errorf("%s is %d; want %d", name, got, want)
		}
		return nil
	})
}
