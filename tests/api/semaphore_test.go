package api_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

func permit(limit int) harness.Claim {
	return harness.Claim{TTL: harness.Long, Mode: "shared", MaxHolders: limit}
}

func TestASemaphoreAdmitsExactlyItsLimit(t *testing.T) {
	name := begin(t)
	var slots []int
	for _, answer := range race(t, 16, harness.Acquire(name, permit(5))) {
		if answer.Want(t, http.StatusOK, http.StatusConflict).Status == http.StatusOK {
			require.Equal(t, 5, answer.Lease.MaxHolders)
			slots = append(slots, *answer.Lease.Slot)
		}
	}
	require.ElementsMatch(t, []int{0, 1, 2, 3, 4}, slots, "the slots that were granted")
}

func TestASemaphorePassesTheLowestFreeSlotOnInOrder(t *testing.T) {
	name := begin(t)
	var holders []harness.Answer
	for slot := range 3 {
		holders = append(holders, either(slot).OK(t, harness.Acquire(name, permit(3))))
		require.Equal(t, slot, *either(slot+1).OK(t, holders[slot].Renewal()).Lease.Slot)
	}
	waiting := permit(3)
	waiting.Wait = harness.Long
	var waiters []func() harness.Answer
	for i := range 3 {
		waiters = append(waiters, either(i).Begin(t, harness.Acquire(name, waiting)))
		a.AwaitWaiters(t, name, i+1)
	}
	for i, slot := range []int{1, 0, 2} {
		a.OK(t, holders[slot].Release().Keyed())
		next := waiters[i]().Want(t, http.StatusOK).Lease
		require.Equal(t, slot, *next.Slot)
		require.Greater(t, next.Token, holders[2].Lease.Token)
		state := b.AwaitWaiters(t, name, 2-i)
		require.Equal(t, 3, state.HolderCount)
		require.Equal(t, slot, *state.Holders[2].Slot)
	}
}

func TestEveryHoldersLimitCounts(t *testing.T) {
	name := begin(t)
	reader := a.OK(t, harness.Acquire(name, permit(0)))
	require.Nil(t, reader.Lease.Slot)
	b.Send(t, harness.Acquire(name, permit(1))).WantProblem(t, http.StatusConflict, "held")
	strict := b.OK(t, harness.Acquire(name, permit(2)))
	require.Zero(t, *strict.Lease.Slot)
	for _, limit := range []int{0, 9} {
		require.Len(t, a.Send(t, harness.Acquire(name, permit(limit))).WantProblem(t, http.StatusConflict, "held").Problem.Holders, 2)
	}
	a.OK(t, strict.Release().Keyed())
	for _, limit := range []int{0, 9} {
		a.OK(t, harness.Acquire(name, permit(limit)))
	}
}

func TestAKeyTakesOneSlotHoweverOftenItIsSent(t *testing.T) {
	name := begin(t)
	a.OK(t, harness.Acquire(name, permit(2)))
	claim := permit(2)
	claim.Key = harness.NewKey()
	for _, answer := range race(t, 4, harness.Acquire(name, claim)) {
		require.Equal(t, 1, *answer.Want(t, http.StatusOK).Lease.Slot)
	}
	claim.MaxHolders = 3
	require.Contains(t, a.Send(t, harness.Acquire(name, claim)).WantProblem(t, http.StatusUnprocessableEntity, "idempotency_mismatch").Problem.Detail, "max_holders")
}
