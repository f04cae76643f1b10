package api_test

import (
	"context"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

func TestAKeptPlaceSurvivesTimeoutsAndHangUpsOnAnyReplica(t *testing.T) {
	name := begin(t)
	read := harness.Claim{TTL: harness.Long, Wait: harness.Long, Mode: "shared"}
	reader := a.OK(t, harness.Acquire(name, read))
	write := harness.Claim{TTL: harness.Long, Owner: "writer", Key: harness.NewKey(), KeepPlace: 30 * time.Second}
	a.Send(t, harness.Acquire(name, write)).WantProblem(t, http.StatusConflict, "held")
	laterReader := b.Begin(t, harness.Acquire(name, read))
	before := a.AwaitWaiters(t, name, 2).Waiters

	for i := range 3 {
		write.Wait = 200 * time.Millisecond
		either(i+1).Send(t, harness.Acquire(name, write)).WantProblem(t, http.StatusConflict, "held")
		write.Wait = harness.Long
		cut, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
		_, err := either(i).Do(cut, harness.Acquire(name, write))
		cancel()
		require.ErrorIs(t, err, context.DeadlineExceeded)
		require.Equal(t, before, a.AwaitWaiters(t, name, 2).Waiters)
	}
	a.OK(t, reader.Release().Keyed())
	grant := b.OK(t, harness.Acquire(name, write))
	require.Equal(t, 1, a.WantHeld(t, grant.Lease).WaiterCount)
	a.OK(t, grant.Release().Keyed())
	laterReader().Want(t, http.StatusOK)
}

func TestAKeptPlaceThatNobodyComesBackForLapses(t *testing.T) {
	name := begin(t)
	holder := a.OK(t, harness.TakeWithoutKey(name))
	const keep = 2 * time.Second
	absent := b.Send(t, harness.Acquire(name, harness.Claim{Key: harness.NewKey(), KeepPlace: keep})).Want(t, http.StatusConflict)
	a.OK(t, holder.Release().Keyed())
	next := a.OK(t, harness.Acquire(name, harness.Claim{Wait: harness.Long}))
	require.GreaterOrEqual(t, next.Answered.Sub(absent.Sent), keep)
}

func TestARepeatWithoutTheParameterGivesThePlaceUp(t *testing.T) {
	name := begin(t)
	a.OK(t, harness.TakeWithoutKey(name))
	claim := harness.Claim{Key: harness.NewKey(), KeepPlace: 30 * time.Second}
	a.Send(t, harness.Acquire(name, claim)).Want(t, http.StatusConflict)
	require.Equal(t, 1, b.OK(t, harness.Inspect(name)).State.WaiterCount)
	claim.KeepPlace = 0
	b.Send(t, harness.Acquire(name, claim)).Want(t, http.StatusConflict)
	require.Zero(t, a.OK(t, harness.Inspect(name)).State.WaiterCount)
}

func TestAPlaceInSeveralQueuesIsKeptInAll(t *testing.T) {
	prefix := begin(t)
	x, y := prefix+"/x", prefix+"/y"
	holder := a.OK(t, harness.TakeWithoutKey(x))
	both := harness.Acquire(x, harness.Claim{TTL: harness.Long, Also: []string{y}, Key: harness.NewKey(), KeepPlace: 30 * time.Second})
	a.Send(t, both).Want(t, http.StatusConflict)
	later := a.Begin(t, harness.Acquire(y, harness.Claim{Wait: harness.Long}))
	a.AwaitWaiters(t, y, 2)
	b.Send(t, both).Want(t, http.StatusConflict)
	a.OK(t, holder.Release().Keyed())
	a.OK(t, a.OK(t, both).Release().Keyed())
	later().Want(t, http.StatusOK)
}
