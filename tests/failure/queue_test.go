package failure_test

import (
	"bytes"
	"errors"
	"net/http"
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

// A grant is stored through the leader while the replica reads through a
// follower that has yet to hear of it. There, the new holder does not exist, and
// the waiter behind must not conclude that it has come and gone.
func TestAHolderThatAFollowerHasYetToSeeStillBlocks(t *testing.T) {
	leader, followers := disrupt(t)
	root, tap := harness.NewRoot(), cluster.Wiretap(t)
	behind := tap.Addrs()[followers[0]]
	var split *harness.Replica
	harness.Eventually(t, func() error {
		split = cluster.Replica(t, root, behind, tap.Addrs()[leader])
		if metrics := split.OK(t, harness.Get("/metrics")).Body; !bytes.Contains(metrics, []byte(`connections{server="`+behind+`"} 1`)) {
			return errors.Join(errors.New("the replica's own session is not on the follower"), split.Close())
		}
		return nil
	})
	direct := cluster.Replica(t, root, server(leader).Addr())
	holder := direct.OK(t, acquire("x"))
	harness.Eventually(t, func() error {
		split.Send(t, harness.Acquire("x", harness.Claim{TTL: time.Minute})).Want(t, http.StatusConflict)
		if !bytes.Contains(split.OK(t, harness.Get("/metrics")).Body, []byte("zklock_fast_path 1")) {
			return errors.New("the replica does not know the leader")
		}
		return nil
	})
	first := split.Begin(t, harness.Acquire("x", harness.Claim{TTL: time.Minute, Wait: long}))
	direct.AwaitWaiters(t, "x", 1)
	second := split.Begin(t, waitFor("x", long))
	direct.AwaitWaiters(t, "x", 2)

	swap := tap.HoldRequest(deletesWaiter)
	direct.OK(t, holder.Release())
	harness.Must(t, swap.Wait(harness.Context(t)))
	harness.Must(t, cluster.Lag(followers[0]))
	swap.Pass()
	grant := first().Want(t, http.StatusOK)
	repeated := split.Begin(t, holder.Release()) // makes the replica look at the head of the queue
	time.Sleep(200 * time.Millisecond)
	harness.Must(t, cluster.Heal())
	repeated()

	time.Sleep(500 * time.Millisecond) // time for a wrong grant
	direct.WantHeld(t, grant.Lease)
	direct.OK(t, grant.Release())
	second().Want(t, http.StatusOK)
}
