package failure_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

var (
	createsWaiter = harness.Does(harness.OpCreate, "/w-")
	deletesWaiter = harness.Does(harness.OpDelete, "/w-")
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
