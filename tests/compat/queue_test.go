package compat_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

func TestCurrentWaitersQueueBehindReleasedOnes(t *testing.T) {
	t.Parallel()
	root := harness.NewRoot()
	// The long session keeps the released replica's places while it is frozen.
	released, current := startReleased(t, root, "--zk-session-timeout", "60s"), startCurrent(t, root)
	holder := released.OK(t, acquire("x"))
	owners := []string{"released-1", "released-2", "current-1", "current-2"}
	replicas := []*harness.Replica{released, released, current, current}
	var pending []func() harness.Answer
	for i, owner := range owners {
		pending = append(pending, replicas[i].Begin(t, waitFor("x", owner)))
		current.AwaitWaiters(t, "x", i+1)
	}
	var shown []string
	for _, waiter := range current.WantHeld(t, holder.Lease).Waiters {
		shown = append(shown, waiter.Owner)
	}
	require.Equal(t, owners, shown)

	// The released waiters cannot take their turn, and nobody may take it for them.
	harness.Must(t, released.Freeze())
	current.OK(t, holder.Release())
	current.Send(t, acquire("x")).Want(t, http.StatusConflict)
	time.Sleep(time.Second) // This is time for a wrong grant.
	require.Equal(t, len(owners), current.WantFree(t, "x").WaiterCount)
	harness.Must(t, released.Thaw())

	for i, await := range pending {
		grant := await()
		// A released replica that lists the lock again finds the current waiters'
		// nodes, and gives up. That costs its caller a place, and is safe.
		if replicas[i] == released && grant.Status == http.StatusServiceUnavailable {
			t.Logf("%s gave up: %v", owners[i], grant)
			continue
		}
		require.Greater(t, grant.Want(t, http.StatusOK).Lease.Token, holder.Lease.Token)
		current.WantHeld(t, grant.Lease)
		current.OK(t, grant.Release())
		holder = grant
	}
	require.Zero(t, current.WantFree(t, "x").WaiterCount)
}

func TestAReleaseThroughACurrentReplicaWakesReleasedWaitersInOrder(t *testing.T) {
	t.Parallel()
	root := harness.NewRoot()
	released, current := startReleased(t, root), startCurrent(t, root)
	holder := released.OK(t, acquire("x"))
	var pending []func() harness.Answer
	for i, owner := range []string{"first", "second"} {
		pending = append(pending, released.Begin(t, waitFor("x", owner)))
		current.AwaitWaiters(t, "x", i+1)
	}
	for _, await := range pending {
		current.OK(t, holder.Release())
		holder = await().Want(t, http.StatusOK)
		current.WantHeld(t, holder.Lease)
	}
}
