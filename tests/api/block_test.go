package api_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

// block leaves locks blocked, and returns the token that did so.
func block(t *testing.T, name string, also ...string) int64 {
	t.Helper()
	token := a.OK(t, harness.Acquire(name, harness.Claim{TTL: harness.Long, Owner: "job", BlockOn: "failure", Also: also})).Lease.Token
	a.OK(t, harness.Fail(name, token).Query("reason", "exit status 1").Keyed())
	return token
}

func TestOnlyTheEndsThatWereNamedBlock(t *testing.T) {
	for _, c := range []struct {
		on, end string
		blocks  bool
	}{
		{"expiry", "released", false}, {"expiry", "failed", false}, {"expiry", "forced", false}, {"expiry", "expired", true},
		{"failure", "released", false}, {"failure", "failed", true}, {"failure", "forced", false}, {"failure", "expired", true},
	} {
		t.Run(c.on+"-"+c.end, func(t *testing.T) {
			name := begin(t)
			if c.end == "expired" {
				a.OK(t, harness.Acquire(name, harness.Claim{TTL: time.Second, BlockOn: c.on}))
			} else {
				b.OK(t, a.OK(t, harness.Acquire(name, harness.Claim{TTL: harness.Long, BlockOn: c.on})).Release().Query("end", c.end))
			}
			if c.blocks {
				require.Equal(t, c.end, b.AwaitBlock(t, name).End)
			} else {
				a.OK(t, harness.TakeWithoutKey(name))
			}
			require.Equal(t, []string{c.end}, story(b.Holds(t, name)))
		})
	}
}

func TestABlockedLockIsRefusedToEverybodyUntilItIsCleared(t *testing.T) {
	name := begin(t)
	token := block(t, name)
	hold := b.AwaitBlock(t, name)
	require.Equal(t, []harness.Hold{hold}, a.Holds(t, name))
	require.Equal(t, "exit status 1", hold.EndReason)

	for i, claim := range []harness.Claim{
		{}, {Mode: "shared"}, {Mode: "shared", MaxHolders: 5}, {BlockOn: "expiry"}, {Wait: 300 * time.Millisecond},
		{Key: harness.NewKey(), KeepPlace: time.Millisecond},
	} {
		require.Equal(t, &hold, either(i).Send(t, harness.Acquire(name, claim)).WantProblem(t, http.StatusConflict, "blocked").Problem.BlockedBy)
	}
	both := a.Send(t, harness.Acquire(name+"-other", harness.Claim{Also: []string{name}})).WantProblem(t, http.StatusConflict, "blocked")
	require.Equal(t, name, both.Problem.BlockedBy.Name)
	for i, late := range []harness.Request{
		harness.Release(name, token), harness.Renew(name, token), harness.Revoke(name, token), harness.Finish(name, token, harness.Long), harness.Clear(name, token-1),
	} {
		either(i).Send(t, late).WantProblem(t, http.StatusGone, "not_holder")
	}

	a.AwaitWaiters(t, name, 0)
	waiter := b.Begin(t, harness.Acquire(name, harness.Claim{TTL: harness.Long, Wait: harness.Long, History: true}))
	require.Equal(t, "blocked", a.AwaitWaiters(t, name, 1).State)
	clear := harness.Clear(name, token).Query("reason", "repaired").With("Idempotency-Key", "k")
	for _, answer := range race(t, 4, clear) {
		answer.Want(t, http.StatusNoContent)
	}
	next := waiter().Want(t, http.StatusOK)
	cleared := a.Holds(t, name)[1]
	require.WithinRange(t, cleared.ClearedAt, hold.EndedAt, time.Now())
	hold.ClearedAt, hold.ClearReason = cleared.ClearedAt, "repaired"
	require.Equal(t, hold, cleared)
	require.Equal(t, &hold, next.Lease.Previous)
	a.Send(t, harness.Clear(name, token)).WantProblem(t, http.StatusGone, "not_holder")
	b.WantHeld(t, next.Lease)
}

func TestAWaiterBesideTheHolderThatFailsIsNotGranted(t *testing.T) {
	name := begin(t)
	token := a.OK(t, harness.Acquire(name, harness.Claim{TTL: harness.Long, BlockOn: "failure"})).Lease.Token
	waiter := a.Begin(t, harness.Acquire(name, harness.Claim{TTL: 30 * time.Second, Wait: harness.Long}))
	a.AwaitWaiters(t, name, 1)
	a.Send(t, harness.Clear(name, token)).WantProblem(t, http.StatusGone, "not_holder")
	a.OK(t, harness.Fail(name, token).Keyed())
	// This one is answered only after the waiter's replica has looked at the queue again.
	a.Send(t, harness.Acquire(name, harness.Claim{Wait: time.Second})).WantProblem(t, http.StatusConflict, "blocked")
	cleared := b.OK(t, harness.Clear(name, token).Keyed())
	require.True(t, waiter().Want(t, http.StatusOK).Answered.After(cleared.Sent))
}

func TestAHoldOfSeveralNamesBlocksThemAllAndIsClearedThroughAny(t *testing.T) {
	prefix := begin(t)
	x, y := prefix+"/x", prefix+"/y"
	token := a.OK(t, harness.Acquire(x, harness.Claim{TTL: time.Second, BlockOn: "expiry", Also: []string{y}})).Lease.Token
	require.Equal(t, b.AwaitBlock(t, x), b.AwaitBlock(t, y))
	b.OK(t, harness.Clear(y, token).Query("reason", "repaired").Keyed())
	require.Empty(t, a.ListAll(t, prefix, 0))
	require.Equal(t, "repaired", a.Holds(t, x)[0].ClearReason)
	require.Equal(t, a.Holds(t, x), a.Holds(t, y))
}

func TestAWatchSeesABlockComeAndGo(t *testing.T) {
	name := begin(t)
	token := a.OK(t, harness.Acquire(name, harness.Claim{TTL: harness.Long, BlockOn: "failure"})).Lease.Token
	state := b.OK(t, harness.Inspect(name)).State
	for _, step := range []struct {
		request harness.Request
		state   string
	}{{harness.Fail(name, token), "blocked"}, {harness.Clear(name, token), "free"}} {
		watch := b.Begin(t, harness.Watch(name, state.Version, harness.Long))
		a.OK(t, step.request)
		state = watch().Want(t, http.StatusOK).State
		require.Equal(t, step.state, state.State)
	}
}

func TestAListShowsBlockedLocksOrOnlyThose(t *testing.T) {
	prefix := begin(t)
	var blocked []string
	for i := range 7 {
		if name := fmt.Sprintf("%s/%d", prefix, i); i%2 == 0 {
			a.OK(t, harness.Acquire(name, harness.Claim{TTL: harness.Long, BlockOn: "expiry"}))
		} else {
			block(t, name)
			blocked = append(blocked, name)
		}
	}
	require.Len(t, b.ListAll(t, prefix, 2), 7)
	for _, limit := range []int{1, 2, 100} {
		var names []string
		for cursor := ""; cursor != "" || names == nil; {
			page := b.OK(t, harness.List(prefix, limit, cursor).Query("state", "blocked")).Page
			require.LessOrEqual(t, len(page.Locks), limit)
			require.NotEmpty(t, page.Locks)
			for _, state := range page.Locks {
				require.Equal(t, "job", state.BlockedBy.Owner)
				names = append(names, state.Name)
			}
			cursor = page.NextCursor
		}
		require.Equal(t, blocked, names)
	}
}
