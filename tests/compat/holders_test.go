package compat_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

// kinds has each kind of holder that the released build can write.
func kinds() map[string]harness.Claim {
	return map[string]harness.Claim{
		"exclusive":    {TTL: long, Owner: "ann"},
		"shared":       {TTL: long, Owner: "bob", Mode: "shared"},
		"keyed":        {TTL: long, Key: harness.NewKey()},
		"shared-keyed": {TTL: long, Key: harness.NewKey(), Mode: "shared"},
		".zoë/100% 🔒":  {TTL: long + 500*time.Millisecond, Metadata: map[string]string{"job": "42", "note": `"ünï" <&>`}},
	}
}

// wantSameView checks every field of every holder and waiter that the released
// build shows. The current one may show more fields.
func wantSameView(t *testing.T, released, current harness.Answer) {
	t.Helper()
	var want, got struct{ Holders, Waiters []map[string]any }
	harness.Must(t, json.Unmarshal(released.Body, &want))
	harness.Must(t, json.Unmarshal(current.Body, &got))
	require.Len(t, got.Holders, len(want.Holders), "%v", current)
	require.Len(t, got.Waiters, len(want.Waiters), "%v", current)
	for i := range want.Holders {
		require.Subset(t, got.Holders[i], want.Holders[i])
	}
	for i := range want.Waiters {
		require.Subset(t, got.Waiters[i], want.Waiters[i])
	}
}

// unversioned drops the versions, which each build derives in its own way.
func unversioned(locks []harness.State) []harness.State {
	for i := range locks {
		locks[i].Version = ""
	}
	return locks
}

func TestReleasedHoldersAndWaitersAreShownWhole(t *testing.T) {
	t.Parallel()
	root := harness.NewRoot()
	released := startReleased(t, root)
	for name, claim := range kinds() {
		released.OK(t, harness.Acquire(name, claim))
	}
	second := released.OK(t, harness.Acquire("shared", harness.Claim{TTL: long, Mode: "shared", Owner: "cy"}))
	released.OK(t, second.Renewal())
	for i, mode := range []string{"exclusive", "shared", "exclusive"} {
		released.Begin(t, harness.Acquire("shared", harness.Claim{Wait: long, Mode: mode, Owner: fmt.Sprint("waiter-", i)}))
		released.AwaitWaiters(t, "shared", i+1)
	}

	current := startCurrent(t, root)
	for name := range kinds() {
		wantSameView(t, released.OK(t, harness.Inspect(name)), current.OK(t, harness.Inspect(name)))
	}
	listed := current.ListAll(t, "", 2)
	require.Len(t, listed, len(kinds()))
	require.Equal(t, unversioned(released.ListAll(t, "", 2)), unversioned(listed))
}

func TestAReleasedLeaseIsRenewedReplayedAndReleasedInPlace(t *testing.T) {
	t.Parallel()
	for name, claim := range kinds() {
		t.Run(name, func(t *testing.T) {
			root := harness.NewRoot()
			released, current, tree := startReleased(t, root), startCurrent(t, root), cluster.Tree(t)
			grant := released.OK(t, harness.Acquire(name, claim))
			written := tree.Holders(t, root)
			require.Len(t, written, 1)

			extensions := []harness.Request{grant.Renewal()}
			if claim.Key != "" {
				extensions = append(extensions, grant.Request)
			}
			for _, request := range extensions {
				lease := current.OK(t, request).Lease
				require.Equal(t, request.Method == http.MethodPut, lease.Replayed)
				want := grant.Lease.Holder
				want.RenewedAt, want.ExpiresAt = lease.RenewedAt, lease.ExpiresAt
				require.Equal(t, want, lease.Holder)

				// A released waiter would take the deletion of this node for a release.
				holders := tree.Holders(t, root)
				require.Len(t, holders, 1)
				require.Equal(t, written[0].Path, holders[0].Path, "the holder was moved")
				require.Equal(t, grant.Lease.Token, holders[0].Created, "the holder was made again")
				released.OK(t, grant.Renewal())
			}

			refusal := current.Send(t, acquire(name)).WantProblem(t, http.StatusConflict, "held")
			require.Len(t, refusal.Problem.Holders, 1)
			require.Equal(t, grant.Lease.Token, refusal.Problem.Holders[0].Token)

			current.OK(t, grant.Release())
			released.WantFree(t, name)
			current.Send(t, grant.Renewal()).WantProblem(t, http.StatusGone, "not_holder")
			require.Greater(t, current.OK(t, acquire(name)).Lease.Token, grant.Lease.Token)
		})
	}
}

func TestACurrentReaderJoinsReleasedReaders(t *testing.T) {
	t.Parallel()
	root := harness.NewRoot()
	released, current := startReleased(t, root), startCurrent(t, root)
	share := harness.Acquire("x", harness.Claim{TTL: long, Mode: "shared"})
	first, second := released.OK(t, share), current.OK(t, share)
	require.Greater(t, second.Lease.Token, first.Lease.Token)
	require.Equal(t, 2, current.OK(t, harness.Inspect("x")).State.HolderCount)

	current.OK(t, first.Release())
	current.WantHeld(t, second.Lease)
	released.Send(t, acquire("x")).Want(t, http.StatusConflict, http.StatusServiceUnavailable)
}

// The waiter's replica has known the holder's node since before the renewal, so
// it must not count the lease from then.
func TestAReleasedLeaseThatACurrentReplicaExtendsLastsAFullTTL(t *testing.T) {
	t.Parallel()
	replay := func(grant harness.Answer) harness.Request { return grant.Request }
	for name, c := range map[string]struct {
		extend      func(grant harness.Answer) harness.Request
		startWaiter func(t *testing.T, root string, flags ...string) *harness.Replica
	}{
		"renewed before a released waiter":  {harness.Answer.Renewal, startReleased},
		"replayed before a released waiter": {replay, startReleased},
		"renewed before a current waiter":   {harness.Answer.Renewal, startCurrent},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			root := harness.NewRoot()
			released, current, waiting := startReleased(t, root), startCurrent(t, root), c.startWaiter(t, root)

			// A renewal counts only if it is answered before the deadline, so on a
			// machine that is too slow for that the test starts over with a longer TTL.
			for ttl := 4 * time.Second; ttl <= 16*time.Second; ttl *= 2 {
				grant := released.OK(t, harness.Acquire(ttl.String(), harness.Claim{TTL: ttl, Key: harness.NewKey()}))
				await := waiting.Begin(t, waitFor(grant.Lease.Name, "rival"))
				time.Sleep(time.Until(grant.Deadline().Add(-ttl / 2)))
				renewal := current.Send(t, c.extend(grant))
				if !renewal.Answered.Before(grant.Deadline()) {
					continue
				}
				require.Equal(t, grant.Lease.Token, renewal.Want(t, http.StatusOK).Lease.Token)
				rival := await().Want(t, http.StatusOK)
				require.False(t, rival.Answered.Before(renewal.Deadline()),
					"the waiter was granted %v before the holder's deadline", renewal.Deadline().Sub(rival.Answered))
				require.Greater(t, rival.Lease.Token, grant.Lease.Token)
				return
			}
			t.Fatal("no renewal was answered before its lease's deadline")
		})
	}
}

func TestAReleasedLeaseIsNeitherRevokedNorLengthenedAndCountsInASemaphore(t *testing.T) {
	t.Parallel()
	root := harness.NewRoot()
	released, current := startReleased(t, root), startCurrent(t, root)
	grant := released.OK(t, harness.Acquire("x", harness.Claim{TTL: long, Mode: "shared"}))
	for _, request := range []harness.Request{harness.Revoke("x", grant.Lease.Token), harness.Lengthen("x", grant.Lease.Token, 2*long)} {
		require.Contains(t, current.Send(t, request).Want(t, http.StatusBadRequest).Problem.Detail, "older replica")
	}
	current.Send(t, harness.Acquire("x", harness.Claim{Mode: "shared", MaxHolders: 1})).Want(t, http.StatusConflict)
	released.OK(t, grant.Renewal())

	// The receipt of this release must not trouble a released replica.
	current.OK(t, grant.Release().With("Idempotency-Key", "k"))
	require.Empty(t, released.ListAll(t, "", 0))
	released.OK(t, acquire("x"))
}
