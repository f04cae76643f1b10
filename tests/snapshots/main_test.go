// Package snapshots_test restarts ZooKeeper from snapshots that were written while locks
// changed hands. docs/storage.md says what its replay of the log then does to a tree.
// Only a ZooKeeper with ZOOKEEPER-4846 (3.8.5, 3.9.4 and later) can hide a node that way.
package snapshots_test

import (
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/zklock/internal/ensemble"
	"example.com/zklock/tests/harness"
)

const root = "/zklock"

// replicas only launches replicas: each test runs servers of its own.
var replicas harness.Cluster

func TestMain(m *testing.M) { harness.MainWithOwnServers(m, &replicas) }

func restart(t *testing.T, zk *ensemble.Ensemble, server *ensemble.Server) {
	server.Kill()
	require.NoError(t, server.Start())
	require.NoError(t, zk.WaitReady(harness.Context(t)))
}

// hidden returns the ephemeral nodes that a server has and shows in no listing. This is
// the check that docs/upgrading.md gives to operators.
func hidden(t *testing.T, server string, listed []harness.Znode) (paths []string) {
	dump, err := harness.FourLetters(server, "dump")
	require.NoError(t, err)
	owned := slices.DeleteFunc(strings.Fields(dump), func(word string) bool {
		return !strings.HasPrefix(word, root+"/locks/") || strings.HasPrefix(path.Base(word), "~")
	})
	require.NotEmpty(t, owned)
	shown := map[string]bool{}
	for _, node := range listed {
		shown[node.Path] = true
	}
	return slices.DeleteFunc(owned, func(at string) bool { return shown[at] })
}
