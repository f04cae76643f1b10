package scripted_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

func TestAReleaseWithAKeyWhoseReplyIsLostStillGets204(t *testing.T) {
	r := newRig(t)
	grant := r.tapped.OK(t, harness.Take("x"))
	lost := r.tap.DropReply(harness.Does(harness.OpCreate, "/~"))
	r.tapped.OK(t, grant.Release().With("Idempotency-Key", "k"))
	harness.Must(t, lost.Wait(harness.Context(t)))
	r.direct.WantFree(t, "x")
}

func TestAGrantOfSeveralNamesWhoseReplyIsLostIsMadeOnce(t *testing.T) {
	r := newRig(t)
	lost := r.tap.DropReply(createsHolder)
	grant := r.tapped.OK(t, harness.Acquire("x", harness.Claim{TTL: harness.Long, Also: []string{"y"}}))
	harness.Must(t, lost.Wait(harness.Context(t)))
	require.True(t, r.direct.OK(t, harness.Inspect("y")).State.HeldBy(grant.Lease.Token))
	r.direct.OK(t, grant.Release())
	require.Empty(t, r.tree.Holders(t, r.root))
}

// The repeat comes after the plain waiters of that replica have gone.
func TestAKeptPlaceOutlivesItsReplica(t *testing.T) {
	for name, end := range map[string]func(*harness.Replica) error{"killed": (*harness.Replica).Kill, "stopped": (*harness.Replica).Terminate} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			holder := r.direct.OK(t, harness.Take("x"))
			request := harness.Acquire("x", harness.Claim{TTL: harness.Long, Wait: harness.Long, Owner: "first", Key: harness.NewKey(), KeepPlace: 30 * time.Second})
			for i, request := range []harness.Request{request, waitFor("x", harness.Long)} {
				go func() { _, _ = r.tapped.Do(t.Context(), request) }()
				r.direct.AwaitWaiters(t, "x", i+1)
			}
			harness.Must(t, end(r.tapped))
			_, err := r.tapped.Wait(harness.Context(t))
			require.NoError(t, err)
			require.Equal(t, "first", r.direct.AwaitWaiters(t, "x", 1).Waiters[0].Owner)

			later := r.direct.Begin(t, waitFor("x", harness.Long))
			r.direct.AwaitWaiters(t, "x", 2)
			r.direct.OK(t, holder.Release())
			r.direct.OK(t, r.direct.OK(t, request).Release())
			later().Want(t, http.StatusOK)
		})
	}
}

func TestAWaitThatCannotGetASessionGets503AndCostsNobodyAPlace(t *testing.T) {
	r := newRig(t)
	holder := r.tapped.OK(t, harness.Take("x"))
	first := r.tapped.Begin(t, waitFor("x", harness.Long))
	r.direct.AwaitWaiters(t, "x", 1)
	r.tap.RefuseNew()
	keeping := harness.Acquire("x", harness.Claim{TTL: harness.Long, Wait: harness.Long, Key: harness.NewKey(), KeepPlace: 7 * time.Second})
	r.tapped.Send(t, keeping).Want(t, http.StatusServiceUnavailable)

	r.tap.AcceptNew()
	second := r.tapped.Begin(t, waitFor("x", harness.Long))
	r.direct.AwaitWaiters(t, "x", 2)
	r.direct.OK(t, holder.Release())
	r.direct.OK(t, first().Want(t, http.StatusOK).Release())
	second().Want(t, http.StatusOK)
}

// An attempt that took the place back would delete it on leaving, while the repeat still waits.
func TestAnAttemptThatWakesFromAFreezeLeavesThePlaceToItsRepeat(t *testing.T) {
	r := newRig(t)
	holder := r.direct.OK(t, harness.Take("x"))
	keeping := func() harness.Request {
		return harness.Acquire("x", harness.Claim{TTL: harness.Long, Wait: harness.Long, Key: harness.NewKey(), KeepPlace: time.Second})
	}
	request := keeping()
	frozen := r.tapped.Begin(t, request)
	r.direct.AwaitWaiters(t, "x", 1)
	// This one shares the session, so its going shows that the session has ended.
	go func() { _, _ = r.tapped.Do(t.Context(), keeping()) }()
	r.direct.AwaitWaiters(t, "x", 2)

	harness.Must(t, r.tapped.Freeze())
	repeat := r.direct.Begin(t, request)
	r.direct.AwaitWaiters(t, "x", 1)
	harness.Must(t, r.tapped.Thaw())
	frozen().Want(t, http.StatusServiceUnavailable)
	r.direct.OK(t, holder.Release())
	repeat().Want(t, http.StatusOK)
}

// adoptAcross repeats a recorded acquisition, and has the grant changed just before its adoption
// is written. It counts the listings of the lock from then on, and the reads of its old holds.
func (r rig) adoptAcross(t *testing.T, name string, change func(harness.Answer) harness.Request) (grant, repeat harness.Answer, listings, oldHolds int) {
	t.Helper()
	r.direct.OK(t, r.direct.OK(t, harness.Acquire(name, harness.Claim{TTL: harness.Long, History: true})).Release())
	request := harness.Acquire(name, harness.Claim{TTL: harness.Long, History: true, Key: harness.NewKey()})
	grant = r.direct.OK(t, request)

	reads := r.tap.Tally(func(steps []harness.Op) bool {
		return slices.ContainsFunc(steps, func(op harness.Op) bool {
			return op.Code == harness.OpGetData && strings.Contains(op.Path, "/history/") && strings.Contains(op.Path, name+"/")
		})
	})
	adoption := r.tap.HoldRequest(harness.Does(harness.OpCreate, fmt.Sprintf("-%d-", grant.Lease.Token))) // A renewed node's name has the token.
	await := r.tapped.Begin(t, request)
	harness.Must(t, adoption.Wait(harness.Context(t)))
	r.direct.OK(t, change(grant))
	lists := r.tap.Tally(harness.Does(harness.OpGetChildren, name))
	adoption.Pass()
	repeat = await().Want(t, http.StatusOK)
	listings, oldHolds = lists.Count(), reads.Count()
	r.direct.WantHeld(t, repeat.Lease)
	return grant, repeat, listings, oldHolds
}

func TestARepeatAdoptsAGrantThatIsRenewedMeanwhile(t *testing.T) {
	grant, repeat, _, _ := newRig(t).adoptAcross(t, harness.NewKey(), harness.Answer.Renewal)
	require.Equal(t, grant.Lease.Token, repeat.Lease.Token)
	require.NotNil(t, repeat.Lease.Previous)
	require.Equal(t, grant.Lease.Previous, repeat.Lease.Previous)
}

// From afar, a repeat has time for about twenty round trips, and may need half of them to start afresh.
func TestARepeatWastesNoReadsOnAGrantThatEndsMeanwhile(t *testing.T) {
	r := newRig(t)
	var allListings, allOldHolds []int
	for range 5 { // A census or a trim may add to the counts of some.
		grant, repeat, listings, oldHolds := r.adoptAcross(t, harness.NewKey(), harness.Answer.Release)
		require.Greater(t, repeat.Lease.Token, grant.Lease.Token)
		require.NotNil(t, repeat.Lease.Previous)
		require.Equal(t, grant.Lease.Token, repeat.Lease.Previous.Token)
		allListings, allOldHolds = append(allListings, listings), append(allOldHolds, oldHolds)
	}
	assert.Equal(t, 2, slices.Min(allListings), "one look, and the read behind the new grant")
	assert.Zero(t, slices.Min(allOldHolds))
}
