package failure_test

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

// These tests hold a write back until the lock has changed under it.

// enqueueListed sends a request that waits, and returns once its replica has listed
// the queue with it inside.
func (r rig) enqueueListed(t *testing.T, replica *harness.Replica, request harness.Request) (await func() harness.Answer) {
	t.Helper()
	created := r.tap.HoldReply(createsWaiter)
	await = replica.Begin(t, request)
	harness.Must(t, created.Wait(harness.Context(t)))
	listed := r.tap.HoldReply(harness.Does(harness.OpGetChildren, "/q"))
	created.Pass()
	harness.Must(t, listed.Wait(harness.Context(t)))
	listed.Pass()
	return await
}

// A repeat keeps the turn of an attempt that has left, while the waiter between them
// sees nobody ahead. Both get their turn, and only the transaction keeps them apart.
func TestOfTwoWaitersThatBothGetTheirTurnOneIsGranted(t *testing.T) {
	for name, c := range map[string]struct {
		mode        string // of the repeat; the other waiter is exclusive
		repeatFirst bool
	}{
		"writer after writer": {"exclusive", false},
		"reader after writer": {"shared", false},
		"writer after reader": {"shared", true},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			second := cluster.Replica(t, r.root, r.tap.Addrs()...)
			holder := r.direct.OK(t, acquire("x"))
			request := harness.Acquire("x", harness.Claim{TTL: long, Wait: long, Mode: c.mode, Key: harness.NewKey()})
			attempt, hangUp := context.WithCancel(t.Context())
			go func() { _, _ = r.direct.Do(attempt, request) }()
			r.direct.AwaitWaiters(t, "x", 1)
			answers := []func() harness.Answer{r.enqueueListed(t, second, waitFor("x", long)), r.enqueueListed(t, r.tapped, request)}
			hangUp()
			r.direct.AwaitWaiters(t, "x", 2)

			grants := []*harness.Trap{r.tap.HoldRequest(harness.Does(harness.OpCreate, "/l-x-0-")), r.tap.HoldRequest(createsKeyedHolder)}
			r.direct.OK(t, holder.Release())
			for _, grant := range grants {
				harness.Must(t, grant.Wait(harness.Context(t)))
			}
			winner, loser := 0, 1
			if c.repeatFirst {
				winner, loser = 1, 0
			}
			grants[winner].Pass()
			r.direct.AwaitWaiters(t, "x", 1)
			grants[loser].Pass()
			time.Sleep(300 * time.Millisecond) // time for a wrong grant

			// On a very slow machine a held write is given up and sent again, so either may win.
			for left := 1; left >= 0; left-- {
				state := r.direct.OK(t, harness.Inspect("x")).State
				require.Equal(t, 1, state.HolderCount, "conflicting holders")
				r.direct.OK(t, harness.Release("x", state.Holders[0].Token))
				r.direct.AwaitWaiters(t, "x", 0)
			}
			for _, await := range answers {
				await().Want(t, http.StatusOK)
			}
		})
	}
}

func createsKeyedHolder(steps []harness.Op) bool {
	for _, step := range steps {
		if step.Code == harness.OpCreate && strings.Contains(step.Path, "/l-") && !strings.Contains(step.Path, "/l-x-0-") {
			return true
		}
	}
	return false
}

// Readers do not conflict, so the repeat has to take the earlier attempt's node with it.
func TestAReaderWhoseFirstAttemptIsHeldUpIsGrantedOnce(t *testing.T) {
	r := newRig(t)
	read := harness.Claim{TTL: long, Mode: "shared"}
	r.direct.OK(t, harness.Acquire("x", read))
	read.Key = harness.NewKey()
	held := r.tap.HoldRequest(deletesWaiter)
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
	grant := r.tapped.Settle(t, acquire("x")).Want(t, http.StatusOK)
	harness.Must(t, late.Wait(harness.Context(t)))
	r.direct.OK(t, grant.Release())
	late.Pass()
	time.Sleep(500 * time.Millisecond) // time for it to be applied
	r.direct.WantFree(t, "x")
}

// At the ensemble's longest timeout, a session ends one TTL after it was opened. So
// it cannot carry a lease that was renewed after that.
func TestADelayedRenewalDoesNotMoveTheLeaseToAnOlderSession(t *testing.T) {
	r := newRig(t)
	claim := harness.Claim{TTL: time.Hour}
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
