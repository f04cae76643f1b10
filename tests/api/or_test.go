package api_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

func devices(t *testing.T, count int) (prefix string, names []string) {
	prefix = begin(t) + "/"
	for i := range count {
		names = append(names, fmt.Sprint(prefix, i))
	}
	return prefix, names
}

func anyOf(names []string, claim harness.Claim) harness.Request {
	claim.TTL, claim.Or = harness.Long, names[1:]
	return harness.Acquire(names[0], claim)
}

func TestEachRequestGetsTheFirstNameThatIsFree(t *testing.T) {
	prefix, names := devices(t, 3)
	for i, name := range names {
		grant := either(i).OK(t, anyOf(names, harness.Claim{Owner: "job"}))
		require.Equal(t, name, grant.Lease.Name)
		require.Empty(t, grant.Lease.Names)
		require.Len(t, a.ListAll(t, prefix, 0), i+1)
	}
	refusal := b.Send(t, anyOf(names, harness.Claim{})).WantProblem(t, http.StatusConflict, "held").Problem
	require.Len(t, refusal.Holders, 3)
	require.Equal(t, names[2], refusal.Holders[2].Name)
}

func TestAWaiterGetsWhicheverNameComesFreeAndLeavesTheOtherQueues(t *testing.T) {
	for i := range 2 {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			_, names := devices(t, 64)
			var holders []harness.Answer
			for _, name := range names {
				holders = append(holders, a.OK(t, harness.TakeWithoutKey(name)))
			}
			waiter := either(i).Begin(t, anyOf(names, harness.Claim{Wait: harness.Long, Key: harness.NewKey(), History: true}))
			a.AwaitWaiters(t, names[0], 1)
			next := b.Begin(t, harness.Acquire(names[0], harness.Claim{Wait: harness.Long}))
			a.AwaitWaiters(t, names[0], 2)

			a.OK(t, holders[40].Release().Keyed())
			grant := waiter().Want(t, http.StatusOK)
			require.Equal(t, names[40], grant.Lease.Name)
			require.Zero(t, b.OK(t, harness.Inspect(names[63])).State.WaiterCount)
			require.Len(t, b.Holds(t, names[40]), 1)
			require.Empty(t, b.Holds(t, names[0]))
			a.OK(t, holders[0].Release().Keyed())
			next().Want(t, http.StatusOK)
		})
	}
}

func TestNamesThatComeFreeTogetherGoToDifferentWaiters(t *testing.T) {
	_, names := devices(t, 3)
	holder := a.OK(t, harness.Acquire(names[0], harness.Claim{TTL: harness.Long, Also: names[1:]}))
	var waiters []func() harness.Answer
	for i := range names {
		waiters = append(waiters, either(i).Begin(t, anyOf(names, harness.Claim{Wait: harness.Long})))
		a.AwaitWaiters(t, names[2], i+1)
	}
	a.OK(t, holder.Release().Keyed())
	var granted []string
	for _, await := range waiters {
		granted = append(granted, await().Want(t, http.StatusOK).Lease.Name)
	}
	require.ElementsMatch(t, names, granted)
}

func TestRepeatsGetOneNameBetweenThem(t *testing.T) {
	prefix, names := devices(t, 4)
	first := a.OK(t, harness.TakeWithoutKey(names[0]))
	claim := harness.Claim{Key: harness.NewKey(), Wait: harness.Long, Metadata: map[string]string{"job": "7"}}
	var attempts []func() harness.Answer
	for i := range 6 { // each would rather have another name
		attempts = append(attempts, either(i).Begin(t, anyOf(append(names[i%4:4:4], names[:i%4]...), claim)))
	}
	grant := attempts[0]().Want(t, http.StatusOK)
	for _, await := range attempts[1:] {
		lease := await().Want(t, http.StatusOK).Lease
		require.Equal(t, grant.Lease.Name, lease.Name)
		require.Equal(t, grant.Lease.Token, lease.Token)
	}

	a.OK(t, first.Release().Keyed())
	b.OK(t, grant.Renewal())
	require.Equal(t, grant.Lease.Name, a.OK(t, anyOf(names, claim)).Lease.Name)
	locks := a.ListAll(t, prefix, 0)
	require.Len(t, locks, 1)
	require.Equal(t, claim.Metadata, locks[0].Holders[0].Metadata)

	b.OK(t, harness.Finish(grant.Lease.Name, grant.Lease.Token, harness.Long).Keyed())
	require.NotEqual(t, grant.Lease.Name, a.OK(t, anyOf(names, claim)).Lease.Name, "that grant is over")
}

func TestABlockedNameIsPassedOver(t *testing.T) {
	_, names := devices(t, 2)
	block(t, names[0])
	grant := b.OK(t, anyOf(names, harness.Claim{BlockOn: "failure"}))
	require.Equal(t, names[1], grant.Lease.Name)
	require.Nil(t, a.Send(t, anyOf(names, harness.Claim{Wait: 200 * time.Millisecond})).WantProblem(t, http.StatusConflict, "held").Problem.BlockedBy)

	waiter := a.Begin(t, anyOf(names, harness.Claim{Wait: harness.Long, BlockOn: "failure"}))
	b.AwaitWaiters(t, names[1], 1)
	b.OK(t, grant.Release().Keyed())
	next := waiter().Want(t, http.StatusOK)
	require.Equal(t, grant.Lease.Token, next.Lease.Previous.Token)
	a.OK(t, harness.Fail(names[1], next.Lease.Token).Keyed())
	b.Send(t, anyOf(names, harness.Claim{})).WantProblem(t, http.StatusConflict, "blocked")
}

func TestFortyJobsKeepThreeDevicesBusy(t *testing.T) {
	_, names := devices(t, 3)
	grants := make(chan harness.Answer)
	for i := range 40 {
		go func() {
			answer, err := either(i).Do(t.Context(), anyOf(names, harness.Claim{Wait: harness.Long, Key: harness.NewKey(), Priority: i%3 - 1}))
			if err != nil {
				t.Error(err)
			}
			grants <- answer
		}()
	}
	// No job ends before all three devices are in use.
	running := map[string]harness.Answer{}
	for i := range 40 {
		grant := (<-grants).Want(t, http.StatusOK)
		require.NotContains(t, running, grant.Lease.Name)
		if running[grant.Lease.Name] = grant; len(running) == len(names) {
			either(i).OK(t, running[names[i%3]].Release().Keyed())
			delete(running, names[i%3])
		}
	}
}
