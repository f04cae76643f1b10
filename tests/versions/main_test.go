//go:build versions

// Package versions_test needs more versions of ZooKeeper than the installed
// one. "make zookeeper-test" fetches them, and runs it.
package versions_test

import (
	"context"
	"os"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/zklock/internal/ensemble"
	"example.com/zklock/tests/harness"
)

// These variables name the installations.
const (
	tooOld   = "ZKLOCK_TEST_TOO_OLD_HOME"
	previous = "ZKLOCK_TEST_PREVIOUS_HOME"
	newest   = "ZOOKEEPER_HOME"
)

// replicas only launches replicas: each test runs servers of its own.
var replicas harness.Cluster

func TestMain(m *testing.M) {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Minute)
	defer cancel()
	backend, err := harness.NewLocal(ctx)
	if err != nil {
		panic(err)
	}
	defer backend.Close()
	replicas.Backend = backend
	m.Run()
}

func find(t *testing.T, variable string) ensemble.Install {
	t.Helper()
	home := os.Getenv(variable)
	require.NotEmpty(t, home, "%s is not set; run this with make zookeeper-test", variable)
	install, err := ensemble.Find(home)
	require.NoError(t, err)
	return install
}

func start(t *testing.T, variable string, servers int) *ensemble.Ensemble {
	t.Helper()
	zk, err := ensemble.Start(harness.Context(t), ensemble.Config{Install: find(t, variable), Dir: t.TempDir(), Servers: servers})
	require.NoError(t, err)
	t.Cleanup(zk.Stop)
	return zk
}

var versionLine = regexp.MustCompile(`^Zookeeper version: (\d+\.\d+)\.`)

// series is the first two numbers of the version that a server says it runs.
func series(t *testing.T, server *ensemble.Server) string {
	t.Helper()
	report, err := harness.FourLetters(server.Addr(), "srvr")
	require.NoError(t, err)
	match := versionLine.FindStringSubmatch(report)
	require.NotNil(t, match, report)
	return match[1]
}
