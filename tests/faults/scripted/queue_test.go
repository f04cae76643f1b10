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
	return harness.Acquire(name, harness.Claim{TTL: long, Wait: wait})
}

func TestALostReplyInTheQueueLeavesNoWaiterBehind(t *testing.T) {
	r := newRig(t)
	holder := r.direct.OK(t, acquire("x"))
	for _, write := range []harness.Match{createsWaiter, deletesWaiter} {
		r.loseReply(t, write, waitFor("x", 2*time.Second)).Want(t, http.StatusConflict, http.StatusServiceUnavailable)
		r.direct.AwaitWaiters(t, "x", 0)
	}

	await := r.tapped.Begin(t, waitFor("x", long))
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
	holder := r.direct.OK(t, acquire("x"))
	go func() { _, _ = r.tapped.Do(t.Context(), waitFor("x", long)) }()
	r.direct.AwaitWaiters(t, "x", 1)
	behind := r.direct.Begin(t, waitFor("x", long))
	r.direct.AwaitWaiters(t, "x", 2)
	harness.Must(t, r.tapped.Kill())
	r.direct.OK(t, holder.Release())
	r.direct.WantHeld(t, behind().Want(t, http.StatusOK).Lease)
}

// The replica freezes as its waiter's turn comes, and wakes to find the place
// expired and the lock with somebody else.
func TestAWaiterThatLostItsPlaceIsNotGranted(t *testing.T) {
	r := newRig(t)
	holder := r.direct.OK(t, acquire("x"))
	await := r.tapped.Begin(t, waitFor("x", long))
	r.direct.AwaitWaiters(t, "x", 1)
	harness.Must(t, r.tapped.Freeze())
	r.direct.OK(t, holder.Release())
	usurper := r.direct.OK(t, waitFor("x", long))
	harness.Must(t, r.tapped.Thaw())

	r.direct.AwaitWaiters(t, "x", 1)
	r.direct.WantHeld(t, usurper.Lease)
	r.direct.OK(t, usurper.Release())
	require.Greater(t, await().Want(t, http.StatusOK).Lease.Token, usurper.Lease.Token)
}

func TestAStopEndsWaitsAtOnce(t *testing.T) {
	r := newRig(t)
	holder := r.direct.OK(t, acquire("x"))
	await := r.tapped.Begin(t, waitFor("x", long))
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
		holder := direct.OK(t, acquire(name))
		first := split.Begin(t, waitFor(name, long))
		direct.AwaitWaiters(t, name, 1)
		second := split.Begin(t, waitFor(name, long))
		direct.AwaitWaiters(t, name, 2)

		swap := tap.HoldRequest(deletesWaiter)
		direct.OK(t, holder.Release())
		harness.Must(t, swap.Wait(harness.Context(t)))
		harness.Must(t, cluster.Lag(followers[0]))
		swap.Pass()
		time.Sleep(300 * time.Millisecond) // time to act on a stale read
		harness.Must(t, cluster.Heal())

		grant := first().Want(t, http.StatusOK)
		time.Sleep(200 * time.Millisecond) // time for a wrong grant
		direct.WantHeld(t, grant.Lease)
		direct.OK(t, grant.Release())
		second().Want(t, http.StatusOK)
	}
}
