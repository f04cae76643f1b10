package scripted_test

import (
	"net/http"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

var (
	createsWaiter = harness.Does(harness.OpCreate, "/q/p-")
	deletesWaiter = harness.Does(harness.OpDelete, "/q/p-")
)

func waitFor(name string, wait time.Duration) harness.Request {
	return harness.Acquire(name, harness.Claim{TTL: harness.Long, Wait: wait})
}

func TestALostReplyInTheQueueLeavesNoWaiterBehind(t *testing.T) {
	r := newRig(t)
	holder := r.direct.OK(t, harness.Take("x"))
	for _, write := range []harness.Match{createsWaiter, deletesWaiter} {
		r.loseReply(t, write, waitFor("x", 2*time.Second)).Want(t, http.StatusConflict, http.StatusServiceUnavailable)
		r.direct.AwaitWaiters(t, "x", 0)
	}

	await := r.tapped.Begin(t, waitFor("x", harness.Long))
	r.direct.AwaitWaiters(t, "x", 1)
	swap := r.tap.DropReply(deletesWaiter)
	r.direct.OK(t, holder.Release())
	grant := await().Want(t, http.StatusOK)
	harness.Must(t, swap.Wait(harness.Context(t)))
	r.direct.OK(t, grant.Renewal())
	r.direct.OK(t, grant.Release())
	r.tree.WantEmpty(t, r.root)
}

func TestAWaiterLeavesWithItsReplica(t *testing.T) {
	r := newRig(t)
	holder := r.direct.OK(t, harness.Take("x"))
	go func() { _, _ = r.tapped.Do(t.Context(), waitFor("x", harness.Long)) }()
	r.direct.AwaitWaiters(t, "x", 1)
	behind := r.direct.Begin(t, waitFor("x", harness.Long))
	r.direct.AwaitWaiters(t, "x", 2)
	harness.Must(t, r.tapped.Kill())
	r.direct.OK(t, holder.Release())
	r.direct.WantHeld(t, behind().Want(t, http.StatusOK).Lease)
}

// The replica freezes as its waiter's turn comes, and wakes to find the place
// expired and the lock with somebody else.
func TestAWaiterThatLostItsPlaceIsNotGranted(t *testing.T) {
	r := newRig(t)
	holder := r.direct.OK(t, harness.Take("x"))
	await := r.tapped.Begin(t, waitFor("x", harness.Long))
	r.direct.AwaitWaiters(t, "x", 1)
	harness.Must(t, r.tapped.Freeze())
	r.direct.OK(t, holder.Release())
	usurper := r.direct.OK(t, waitFor("x", harness.Long))
	harness.Must(t, r.tapped.Thaw())

	r.direct.AwaitWaiters(t, "x", 1)
	r.direct.WantHeld(t, usurper.Lease)
	r.direct.OK(t, usurper.Release())
	require.Greater(t, await().Want(t, http.StatusOK).Lease.Token, usurper.Lease.Token)
}

func TestAStopEndsWaitsAtOnce(t *testing.T) {
	r := newRig(t)
	holder := r.direct.OK(t, harness.Take("x"))
	await := r.tapped.Begin(t, waitFor("x", harness.Long))
	r.direct.AwaitWaiters(t, "x", 1)
	harness.Must(t, r.tapped.Terminate())
	await().WantProblem(t, http.StatusServiceUnavailable, "unavailable")
	require.Zero(t, r.direct.WantHeld(t, holder.Lease).WaiterCount)
}

// The replica may store a grant through the leader while it reads through a follower
// that has yet to hear of it. There, the new holder does not exist, and the waiter
// behind must not conclude that it has come and gone.
func TestAHolderThatAFollowerHasYetToSeeStillBlocks(t *testing.T) {
	leader, followers := disrupt(t)
	root, tap := harness.NewRoot(), cluster.Wiretap(t)
	direct := cluster.Replica(t, root, server(leader).Addr())
	for i := range 4 { // each replica spreads its connections over the servers anew
		name := strconv.Itoa(i)
		split := cluster.Replica(t, root, tap.Addrs()[followers[0]], tap.Addrs()[leader])
		holder := direct.OK(t, harness.Take(name))
		first := split.Dispatch(t, waitFor(name, harness.Long))
		direct.AwaitWaiters(t, name, 1)
		second := split.Begin(t, waitFor(name, harness.Long))
		direct.AwaitWaiters(t, name, 2)

		swap := tap.HoldRequest(deletesWaiter)
		direct.OK(t, holder.Release())
		harness.Must(t, swap.Wait(harness.Context(t)))
		harness.Must(t, cluster.Lag(followers[0]))
		backlog := harness.BacklogOf(t, server(followers[0]))
		swap.Pass()
		backlog.AwaitGrowth(t, first)
		// A wrong grant would be on its way before one that is asked for only now.
		backlog.AwaitGrowth(t, split.Dispatch(t, harness.Take(name+"-later")))
		harness.Must(t, cluster.Heal())

		grant := first.Await(t).Want(t, http.StatusOK)
		split.WantHeld(t, grant.Lease)
		lastBeforeRelease := split.Settle(t, harness.Take(name+"-last")).Want(t, http.StatusOK)
		direct.OK(t, grant.Release())
		require.Greater(t, second().Want(t, http.StatusOK).Lease.Token, lastBeforeRelease.Lease.Token, "conflicting holders")
	}
}

// From afar, a repeat that loses to another attempt has no time to do one after the other.
// Nor may it fail once it has adopted the grant, which nothing can take back.
func TestARepeatAdoptsTheGrantWhileItLeavesTheQueue(t *testing.T) {
	r := newRig(t)
	holder := r.direct.OK(t, harness.Take("x"))
	request := harness.Acquire("x", harness.Claim{TTL: harness.Long, Wait: harness.Long, Key: harness.NewKey()})
	ticket := r.tap.HoldRequest(createsWaiter)
	await := r.tapped.Begin(t, request)
	harness.Must(t, ticket.Wait(harness.Context(t)))
	r.direct.OK(t, holder.Release())
	grant := r.direct.OK(t, request)

	var departures []*harness.Trap
	for range 20 { // The replica tries again on new connections.
		departures = append(departures, r.tap.HoldRequest(deletesWaiter))
	}
	ticket.Pass()
	require.Equal(t, grant.Lease.Token, await().Want(t, http.StatusOK).Lease.Token)
	for _, trap := range departures {
		trap.Pass()
	}
	r.direct.AwaitWaiters(t, "x", 0)
	r.direct.OK(t, grant.Release())
	r.awaitEmptyTree(t)
}
