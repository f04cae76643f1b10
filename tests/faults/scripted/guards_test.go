package scripted_test

import (
	"net/http"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

// These tests hold a write back until the lock has changed under it.

// A waiter has its turn, and its node is out of sight while the one behind it is
// granted. Only the transaction keeps the two apart.
func TestOfTwoWaitersThatBothGetTheirTurnOneIsGranted(t *testing.T) {
	for _, modes := range [][2]string{{"exclusive", "exclusive"}, {"shared", "exclusive"}, {"exclusive", "shared"}} {
		t.Run(modes[0]+" after "+modes[1], func(t *testing.T) {
			r := newRig(t)
			holder := r.direct.OK(t, harness.Take("x"))
			late := r.tapped.Begin(t, harness.Acquire("x", harness.Claim{TTL: harness.Long, Wait: harness.Long, Mode: modes[0]}))
			r.direct.AwaitWaiters(t, "x", 1)
			nodes := r.tree.SettledLocks(t, r.root)
			place := nodes[slices.IndexFunc(nodes, func(z harness.Znode) bool { return strings.Contains(z.Path, "/q/") })]
			harness.Must(t, r.tree.Create(path.Dir(place.Path)+"/_keeps-the-queue", nil))

			held := r.tap.HoldRequest(createsHolder)
			r.direct.OK(t, holder.Release())
			harness.Must(t, held.Wait(harness.Context(t)))
			harness.Must(t, r.tree.Delete(place.Path))
			winner := r.direct.OK(t, harness.Acquire("x", harness.Claim{TTL: harness.Long, Wait: harness.Long, Mode: modes[1]}))
			harness.Must(t, r.tree.Create(place.Path, place.Data))
			harness.Must(t, held.Deliver(harness.Context(t)))
			require.Equal(t, 1, r.direct.OK(t, harness.Inspect("x")).State.HolderCount, "conflicting holders")

			_ = r.tree.Delete(place.Path) // On a very slow machine its replica has given it up.
			r.direct.OK(t, winner.Release())
			late().Want(t, http.StatusOK)
		})
	}
}

// Readers do not conflict, so the two attempts have to share one node.
func TestAReaderWhoseFirstAttemptIsHeldUpIsGrantedOnce(t *testing.T) {
	r := newRig(t)
	read := harness.Claim{TTL: harness.Long, Mode: "shared"}
	r.direct.OK(t, harness.Acquire("x", read))
	read.Key = harness.NewKey()
	held := r.tap.HoldRequest(harness.Does(harness.OpSetData, "/x")) // as a grant from the queue does
	first := r.tapped.Begin(t, harness.Acquire("x", read))
	harness.Must(t, held.Wait(harness.Context(t)))
	repeat := r.direct.OK(t, harness.Acquire("x", read))
	held.Pass()

	if answer := first().Want(t, http.StatusOK, http.StatusServiceUnavailable); answer.Status == http.StatusOK {
		require.Equal(t, repeat.Lease.Token, answer.Lease.Token, "one key got two tokens")
	}
	require.Equal(t, 2, r.direct.OK(t, harness.Inspect("x")).State.HolderCount)
}

// The replica gives the first write up and makes the grant with a second. The first
// then reaches ZooKeeper after the job is over, when the lock is free again.
func TestAWriteThatWasGivenUpCannotTakeTheLockLater(t *testing.T) {
	r := newRig(t)
	late := r.tap.HoldRequest(createsHolder)
	grant := r.tapped.Settle(t, harness.Take("x")).Want(t, http.StatusOK)
	harness.Must(t, late.Wait(harness.Context(t)))
	r.direct.OK(t, grant.Release())
	harness.Must(t, late.Deliver(harness.Context(t)))
	r.direct.WantFree(t, "x")
}

// At the ensemble's longest timeout, a session ends one TTL after it was opened. So
// it cannot carry a lease that was renewed after that.
func TestADelayedRenewalDoesNotMoveTheLeaseToAnOlderSession(t *testing.T) {
	r := newRig(t)
	claim := harness.Claim{TTL: 7 * 24 * time.Hour}
	grant := r.direct.OK(t, harness.Acquire("x", claim))
	lookUp := r.tap.HoldReply(harness.Does(harness.OpGetChildren, "/x"))
	delayed := r.tapped.Begin(t, grant.Renewal())
	harness.Must(t, lookUp.Wait(harness.Context(t)))

	r.tapped.OK(t, harness.Acquire("older", claim))
	r.direct.OK(t, grant.Renewal())
	lookUp.Pass()
	delayed().Want(t, http.StatusOK, http.StatusServiceUnavailable)

	holders := r.tree.Holders(t, r.root)
	require.Len(t, holders, 2)
	require.NotEqual(t, holders[0].Session, holders[1].Session, "the lease is on a session that ends before its deadline")
}

func TestARenewalThatWasOnItsWayLosesToARevocation(t *testing.T) {
	r := newRig(t)
	grant := r.tapped.OK(t, harness.Take("x"))
	held := r.tap.HoldRequest(createsHolder)
	renewal := r.tapped.Begin(t, grant.Renewal())
	harness.Must(t, held.Wait(harness.Context(t)))
	r.direct.Send(t, harness.Revoke("x", grant.Lease.Token)).Want(t, http.StatusAccepted)
	held.Pass()
	require.NotEqual(t, http.StatusOK, renewal().Status, "a revoked lease was renewed")
	require.True(t, r.direct.WantHeld(t, grant.Lease).Holders[0].Revoked)
}
