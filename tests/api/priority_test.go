package api_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

func TestWaitersAreShownAndServedByPriorityAndThenByArrival(t *testing.T) {
	name := begin(t)
	holder := a.OK(t, harness.TakeWithoutKey(name))
	pending := map[string]func() harness.Answer{}
	for i, w := range []harness.Waiter{
		{Owner: "plain"}, {Owner: "lowest", Priority: -100}, {Owner: "urgent", Priority: 5}, {Owner: "low", Priority: -1},
		{Owner: "later plain"}, {Owner: "later urgent", Priority: 5}, {Owner: "hotfix", Priority: 100},
	} {
		pending[w.Owner] = either(i/2).Begin(t, harness.Acquire(name, harness.Claim{TTL: 30 * time.Second, Wait: harness.Long, Owner: w.Owner, Priority: w.Priority}))
		a.AwaitWaiters(t, name, i+1)
	}
	state := b.WantHeld(t, holder.Lease)
	require.Equal(t, harness.Waiter{Mode: "exclusive", Owner: "hotfix", Priority: 100}, state.Waiters[0])
	for i, owner := range []string{"hotfix", "urgent", "later urgent", "plain", "later plain", "low", "lowest"} {
		require.Equal(t, owner, state.Waiters[i].Owner)
		either(i).OK(t, holder.Release().Keyed())
		holder = pending[owner]().Want(t, http.StatusOK)
	}
}

func TestAPriorityPassesWaitersAndNeverAHolder(t *testing.T) {
	name := begin(t)
	reader := harness.Claim{TTL: harness.Long, Mode: "shared"}
	a.OK(t, harness.Acquire(name, reader))
	a.Send(t, harness.Acquire(name, harness.Claim{Priority: 100})).WantProblem(t, http.StatusConflict, "held")
	b.Send(t, harness.Acquire(name, harness.Claim{Key: harness.NewKey(), KeepPlace: 30 * time.Second})).Want(t, http.StatusConflict)
	a.Send(t, harness.Acquire(name, reader)).WantProblem(t, http.StatusConflict, "held")
	reader.Priority = 1
	a.OK(t, harness.Acquire(name, reader))
}

func TestAPlaceKeepsItsPriority(t *testing.T) {
	for _, priority := range []int{7, -7} {
		name := t.Name() + harness.NewKey()
		a.OK(t, harness.TakeWithoutKey(name))
		claim := harness.Claim{Key: harness.NewKey(), KeepPlace: 30 * time.Second, Priority: priority}
		a.Send(t, harness.Acquire(name, claim)).Want(t, http.StatusConflict)
		claim.Priority = 0
		b.Send(t, harness.Acquire(name, claim)).Want(t, http.StatusConflict)
		require.Equal(t, priority, a.AwaitWaiters(t, name, 1).Waiters[0].Priority)
	}
}

func TestPrioritiesMakeNoCircleAmongGrantsOfSeveralNames(t *testing.T) {
	prefix := begin(t)
	names := []string{prefix + "/x", prefix + "/y", prefix + "/z"}
	holder := a.OK(t, harness.Acquire(names[0], harness.Claim{TTL: harness.Long, Also: names[1:]}))
	answers := make(chan error)
	const count = 12
	for i := range count {
		go func() {
			claim := harness.Claim{TTL: harness.Long, Wait: harness.Long, Also: []string{names[(i+1)%3]}, Priority: i%5 - 2}
			grant, err := either(i).Do(harness.Context(t), harness.Acquire(names[i%3], claim))
			if err == nil && grant.Status != http.StatusOK {
				t.Errorf("%v", grant)
			} else if err == nil {
				_, err = either(i).Do(harness.Context(t), grant.Release())
			}
			answers <- err
		}()
	}
	for _, name := range names {
		a.AwaitWaiters(t, name, count*2/3)
	}
	a.OK(t, holder.Release().Keyed())
	for range count {
		require.NoError(t, <-answers)
	}
}
