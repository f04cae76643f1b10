package production_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

// It is serial, because it breaks the shared ensemble.
func TestAnIdleReplicaTellsTheTruth(t *testing.T) {
	replica := start(t, harness.NewRoot(), "--request-timeout", "2s")
	leader, followers := cluster.Roles(t)
	servers := cluster.Servers()
	dead, frozen := servers[followers[0]], servers[followers[1]]
	usable := func(server harness.Node, value int) string {
		return fmt.Sprintf("zklock_zookeeper_server_usable{server=%q} %d", server.Addr(), value)
	}
	mend := func() {
		require.NoError(t, frozen.Thaw())
		require.NoError(t, dead.Start())
		require.NoError(t, cluster.WaitReady(harness.Context(t)))
	}
	t.Cleanup(mend)

	require.NoError(t, dead.Kill())
	awaitMetrics(t, replica, usable(dead, 0), usable(frozen, 1), usable(servers[leader], 1), "zklock_zookeeper_connected 1",
		fmt.Sprintf("zklock_zookeeper_connections{server=%q} 0", dead.Addr()))

	require.NoError(t, frozen.Freeze())
	awaitMetrics(t, replica, usable(frozen, 0), usable(servers[leader], 0), "zklock_zookeeper_connected 0")
	replica.Send(t, harness.Get("/readyz")).Want(t, http.StatusServiceUnavailable)

	mend()
	awaitMetrics(t, replica, usable(dead, 1), usable(frozen, 1), usable(servers[leader], 1), "zklock_zookeeper_connected 1")
	awaitStatus(t, replica, harness.Get("/readyz"), http.StatusOK)
}
