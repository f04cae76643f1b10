package zookeeper_test

import (
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

func TestLocalSessionsWithUpgrading(t *testing.T) {
	cluster := replicas.Another(t, harness.EnsembleSpec{Servers: 3, Partitionable: true, Settings: map[string]string{
		"localSessionsEnabled": "true", "localSessionsUpgradingEnabled": "true",
		"syncLimit": "300", // a lagging follower keeps serving for a minute
	}})
	leader, followers := cluster.Roles(t)
	onLeader, onFollower := harness.Addrs(cluster)[leader], harness.Addrs(cluster)[followers[0]]

	t.Run("serve every route", func(t *testing.T) {
		for _, pair := range [][2]string{{onLeader, onFollower}, {onFollower, onLeader}} {
			root := harness.NewRoot()
			everythingWorks(t, cluster.Replica(t, root, pair[0]), cluster.Replica(t, root, pair[1]))
		}
	})

	// A local session needs no quorum, so a replica can get one from a server that
	// is behind. Here that happens between a GET's barrier and its read.
	t.Run("a lagging server never makes a held lock look free", func(t *testing.T) {
		root, current, lagging := harness.NewRoot(), tap(t, onLeader), tap(t, onFollower)
		lagging.RefuseNew()
		holder := cluster.Replica(t, root, onLeader)
		reader := cluster.Replica(t, root, slices.Concat(current.Addrs(), lagging.Addrs())...)
		require.Empty(t, cluster.Tree(t, onFollower).Holders(t, root)) // the follower now has the tree

		harness.Must(t, cluster.Lag(followers[0]))
		grant := holder.OK(t, harness.Acquire("held", harness.Claim{TTL: harness.Long}))
		stale, err := cluster.Tree(t, onFollower).LocalLocks(root)
		require.NoError(t, err)
		require.Empty(t, stale, "the follower is not lagging, so this test would show nothing")

		trap := current.DropReply(harness.Does(harness.OpGetChildren, "/held"))
		current.RefuseNew()
		lagging.AcceptNew()
		await := reader.Begin(t, harness.Inspect("held"))
		harness.Must(t, trap.Wait(harness.Context(t)))
		await().Want(t, http.StatusServiceUnavailable)

		harness.Must(t, cluster.Heal())
		reader.WantHeld(t, grant.Lease)
	})
}

func TestLocalSessionsWithoutUpgradingAreRefusedByName(t *testing.T) {
	cluster := replicas.Another(t, harness.EnsembleSpec{Servers: 3, Settings: map[string]string{"localSessionsEnabled": "true"}})
	leader, followers := cluster.Roles(t)
	for role, server := range map[string]int{"leader": leader, "follower": followers[0]} {
		t.Run("through the "+role, func(t *testing.T) {
			r := launchPatient(t, harness.NewRoot(), harness.Addrs(cluster)[server])
			wantRefusal(t, r, "localSessionsUpgradingEnabled", harness.Take("x"), waitFor("x"), harness.Get("/readyz"))
			r.WantFree(t, "x")
		})
	}
}
