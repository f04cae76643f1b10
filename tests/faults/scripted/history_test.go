package scripted_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

var closesEntry = harness.Does(harness.OpCreate, "/history/")

func (r rig) awaitEmptyTree(t *testing.T) {
	t.Helper()
	harness.Eventually(t, func() error {
		nodes, err := r.tree.Locks(r.root)
		if len(nodes) > 0 {
			return fmt.Errorf("%s is left", nodes[0].Path)
		}
		return err
	})
}

func TestAHoldThatExpiresWithEveryReplicaDeadIsRecordedAndBlocks(t *testing.T) {
	r := newRig(t)
	recorded := r.tapped.OK(t, harness.Acquire("recorded", harness.Claim{TTL: 4 * time.Second, Owner: "job", History: true}))
	blocking := r.tapped.OK(t, harness.Acquire("blocked", harness.Claim{TTL: 4 * time.Second, Owner: "job", BlockOn: "expiry"}))
	harness.Must(t, r.tapped.Kill())
	harness.Must(t, r.direct.Kill())
	killed := time.Now()
	r.waitForNoHolder(t)

	later := cluster.Replica(t, r.root)
	block := later.Send(t, harness.Take("blocked")).WantProblem(t, http.StatusConflict, "blocked").Problem.BlockedBy
	require.Equal(t, blocking.Lease.Token, block.Token)
	require.Equal(t, "expired", block.End)
	require.True(t, block.EndedAt.IsZero() || block.EndedAt.Before(killed), "it has a time that nobody knows")

	next := later.OK(t, harness.Acquire("recorded", harness.Claim{TTL: harness.Long, History: true}))
	previous := next.Lease.Previous
	require.Equal(t, recorded.Lease.Token, previous.Token)
	require.Equal(t, "expired", previous.End)
	then := later.OK(t, harness.History("recorded").Query("at", next.Lease.AcquiredAt.Format(time.RFC3339Nano))).History.Holds
	require.Len(t, then, 1, "the expired hold seems to overlap the next")
	later.OK(t, next.Release())

	harness.Eventually(t, func() error {
		if count := later.Gauge(t, "zklock_blocked_locks"); count != 1 {
			return fmt.Errorf("the metric shows %d blocked locks", count)
		}
		return nil
	})
	require.Equal(t, []harness.Hold{*block}, later.Holds(t, "blocked"))
	later.OK(t, harness.Clear("blocked", block.Token))
	r.awaitEmptyTree(t) // a census has closed the entry
	require.Equal(t, []harness.Hold{*previous}, later.Holds(t, "recorded")[1:])
	require.Equal(t, next.Lease.Token, later.OK(t, harness.Acquire("recorded", harness.Claim{History: true})).Lease.Previous.Token)
}

func TestLostRepliesLeaveOneEntryWithItsTrueEnd(t *testing.T) {
	r := newRig(t)
	settle := func(write harness.Match, request harness.Request) harness.Answer {
		answer := r.loseReply(t, write, request)
		if answer.Status == http.StatusServiceUnavailable {
			answer = r.tapped.Settle(t, request)
		}
		return answer.Want(t, http.StatusOK, http.StatusNoContent)
	}
	first := settle(createsHolder, harness.TakeBlocking("x")).Lease.Token
	settle(closesEntry, harness.Fail("x", first).With("Idempotency-Key", "k"))
	r.direct.Send(t, harness.Take("x")).WantProblem(t, http.StatusConflict, "blocked")
	settle(harness.Does(harness.OpDelete, "/b-"), harness.Clear("x", first).With("Idempotency-Key", "k"))

	second := settle(createsHolder, harness.TakeBlocking("x")).Lease
	settle(closesEntry, harness.Finish("x", second.Token, harness.Long))
	require.True(t, r.direct.WantHeld(t, second).Holders[0].Finished)
	holds := r.direct.Holds(t, "x")
	require.Len(t, holds, 2)
	require.Equal(t, "released", holds[0].End)
	require.Equal(t, "failed", holds[1].End)
	require.NotZero(t, holds[1].ClearedAt)
	require.Equal(t, &holds[1], second.Previous)
}

func TestAGrantThatIsTakenBackIsNotRecordedAndBlocksNothing(t *testing.T) {
	r := newRig(t)
	// The place would be kept for as long as the lease lasts.
	r.hangUp(t, harness.Acquire("x", harness.Claim{
		TTL: 15 * time.Second, BlockOn: "expiry", Also: []string{"y"}, Key: harness.NewKey(), KeepPlace: 30 * time.Second,
	}))()
	r.waitForNoHolder(t)
	for _, name := range []string{"x", "y"} {
		require.Nil(t, r.direct.OK(t, harness.TakeBlocking(name)).Lease.Previous)
	}
}

func TestABlockOutlivesItsEntryAndItsClearingIsRecorded(t *testing.T) {
	t.Parallel()
	root := harness.NewRoot()
	forgetful := cluster.Launch(t, harness.ReplicaSpec{Root: root, Flags: []string{"--history-age", "1s"}})
	require.NoError(t, forgetful.WaitReady(harness.Context(t)))
	token := forgetful.OK(t, harness.TakeBlocking("x")).Lease.Token
	forgetful.OK(t, harness.Fail("x", token))
	cluster.Tree(t).AwaitNoArchive(t, root)
	harness.Must(t, forgetful.Kill())

	later := cluster.Replica(t, root)
	block := later.Send(t, harness.Take("x")).WantProblem(t, http.StatusConflict, "blocked").Problem.BlockedBy
	require.Equal(t, "job", block.Owner)
	later.OK(t, harness.Clear("x", token).Query("reason", "repaired"))
	require.Equal(t, "repaired", later.OK(t, harness.TakeBlocking("x")).Lease.Previous.ClearReason)
}

func TestOnlyARecordedHoldTouchesTheHistory(t *testing.T) {
	r := newRig(t)
	touches := r.tap.Tally(func(steps []harness.Op) bool {
		readsArchive := slices.ContainsFunc(steps, func(op harness.Op) bool {
			return op.Code == harness.OpGetData && strings.Contains(op.Path, "/history/") && strings.HasSuffix(op.Path, "/job")
		})
		return readsArchive || closesEntry(steps) || harness.Does(harness.OpCreate, "/b-")(steps)
	})
	r.tapped.OK(t, r.tapped.OK(t, harness.Take("job")).Release())
	require.Zero(t, touches.Count())
	// Each job has its two writes, and one read that follows the first without waiting for it.
	for i := range 3 {
		r.tapped.OK(t, r.tapped.OK(t, harness.TakeBlocking("job")).Release())
		require.Equal(t, 3*(i+1), touches.Count())
	}
}
