//go:build versions

package versions_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

func TestAnEnsembleThatIsTooOldIsRefusedAtStart(t *testing.T) {
	zk := start(t, tooOld, 3)
	require.Equal(t, "3.5", series(t, zk.Servers()[0]))

	// The leader and a follower handle requests differently, so each is tried alone.
	for _, addr := range zk.Addrs() {
		replica := replicas.Launch(t, harness.ReplicaSpec{ZooKeeper: []string{addr}, Root: harness.NewRoot()})
		status, err := replica.Wait(harness.Context(t))
		require.NoError(t, err)
		require.NotZero(t, status)
		log, err := replica.Log()
		require.NoError(t, err)
		require.Contains(t, log, "this ZooKeeper ensemble is too old")
		require.Contains(t, log, "upgrade it to 3.9.4 or later")
	}
}
