package api_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

const shared = "shared"

// wait asks for a lock, and waits for longer than any test runs.
func wait(name, mode string) harness.Request {
	return harness.Acquire(name, harness.Claim{TTL: harness.Long, Wait: harness.Long, Mode: mode})
}

// enqueue sends a request, and returns once it is the count-th waiter.
func enqueue(t *testing.T, name string, count int, request harness.Request) (await func() harness.Answer) {
	t.Helper()
	await = either(count).Begin(t, request)
	a.AwaitWaiters(t, name, count)
	return await
}

func TestWaitersAreServedInArrivalOrderAcrossReplicas(t *testing.T) {
	name := begin(t)
	holder := a.OK(t, harness.TakeWithoutKey(name))
	var waiters []func() harness.Answer
	for i := range 10 {
		waiters = append(waiters, enqueue(t, name, i+1, harness.Acquire(name, harness.Claim{TTL: harness.Long, Wait: harness.Long, Owner: fmt.Sprint(i)})))
	}
	for i, waiter := range b.WantHeld(t, holder.Lease).Waiters {
		require.Equal(t, harness.Waiter{Mode: "exclusive", Owner: fmt.Sprint(i)}, waiter)
	}
	for i, await := range waiters {
		either(i/2).OK(t, holder.Release().Keyed())
		either(i).Send(t, harness.TakeWithoutKey(name)).WantProblem(t, http.StatusConflict, "held") // a try never overtakes
		next := await().Want(t, http.StatusOK)
		require.Greater(t, next.Lease.Token, holder.Lease.Token)
		require.Equal(t, len(waiters)-i-1, a.WantHeld(t, next.Lease).WaiterCount)
		holder = next
	}
	b.OK(t, holder.Release().Keyed())
	a.WantFree(t, name)
}

func TestALeaseStartsAtItsGrantNotAtItsRequest(t *testing.T) {
	name := begin(t)
	holder := a.OK(t, harness.TakeWithoutKey(name))
	await := enqueue(t, name, 1, harness.Acquire(name, harness.Claim{TTL: 4 * time.Second, Wait: harness.Long}))
	queued := time.Now()
	time.Sleep(6 * time.Second) // past the TTL, and past the time limit on other requests
	release := a.OK(t, holder.Release().Keyed())

	grant := await().Want(t, http.StatusOK)
	require.Greater(t, grant.Lease.WaitedSeconds, release.Sent.Sub(queued).Seconds()-0.011)
	require.Less(t, grant.Lease.WaitedSeconds, grant.Answered.Sub(grant.Sent).Seconds())
	if renewal := a.Send(t, grant.Renewal()); renewal.Answered.Before(grant.Deadline()) {
		grant = renewal.Want(t, http.StatusOK)
	}
	b.Outwait(t, grant)
}

func TestAWaiterFollowsAnExpiredHolderAndNoSooner(t *testing.T) {
	name := begin(t)
	holder := a.OK(t, harness.Acquire(name, harness.Claim{TTL: 2 * time.Second}))
	require.True(t, b.OK(t, wait(name, "")).Answered.After(holder.Deadline()))
}

func TestTheLastOfAHundredIsGrantedAfterTheOthersGiveUp(t *testing.T) {
	name := begin(t)
	holder := a.OK(t, harness.TakeWithoutKey(name))
	callers, hangUp := context.WithCancel(t.Context())
	for i := range 50 {
		go func() { _, _ = either(i).Do(callers, wait(name, "")) }()
	}
	a.AwaitWaiters(t, name, 50)
	var impatient []func() harness.Answer
	for i := range 49 {
		impatient = append(impatient, either(i).Begin(t, harness.Acquire(name, harness.Claim{TTL: harness.Long, Wait: 3 * time.Second})))
	}
	last := b.Begin(t, wait(name, ""))
	for _, await := range impatient {
		refusal := await().WantProblem(t, http.StatusConflict, "held")
		require.Equal(t, holder.Lease.Token, refusal.Problem.Holders[0].Token)
		require.GreaterOrEqual(t, refusal.Answered.Sub(refusal.Sent), 3*time.Second)
	}
	hangUp()
	a.AwaitWaiters(t, name, 1)
	a.OK(t, holder.Release().Keyed())
	a.WantHeld(t, last().Want(t, http.StatusOK).Lease)
}

func TestWaitsOutlastEveryServerTimeout(t *testing.T) {
	name := begin(t)
	hasty := cluster.Launch(t, harness.ReplicaSpec{Root: root, Flags: []string{"--request-timeout", "2s", "--zk-session-timeout", "3s"}})
	harness.Must(t, hasty.WaitReady(harness.Context(t)))
	holder := a.OK(t, harness.TakeWithoutKey(name))
	patient := hasty.Begin(t, wait(name, ""))
	a.AwaitWaiters(t, name, 1)
	watcher := hasty.Begin(t, harness.Watch(name+"-other", a.WantFree(t, name+"-other").Version, 6*time.Second))

	impatient := hasty.Begin(t, harness.Acquire(name, harness.Claim{Wait: 6 * time.Second}))
	a.AwaitWaiters(t, name, 2)
	impatient().WantProblem(t, http.StatusConflict, "held")
	a.AwaitWaiters(t, name, 1)
	require.True(t, watcher().Want(t, http.StatusOK).State.Free())
	a.OK(t, holder.Release().Keyed())
	patient().Want(t, http.StatusOK)
}

func TestARepeatNeverWaitsBehindItself(t *testing.T) {
	name := begin(t)
	holder := a.OK(t, harness.TakeWithoutKey(name))
	request := harness.Acquire(name, harness.Claim{TTL: harness.Long, Wait: harness.Long, Key: harness.NewKey()})
	first := enqueue(t, name, 1, request)
	between := enqueue(t, name, 2, wait(name, ""))
	repeat := a.Begin(t, request)
	tree := cluster.Tree(t)
	harness.Eventually(t, func() error {
		nodes, err := tree.Locks(root)
		takenOver := func(z harness.Znode) bool { return strings.Contains(z.Path, name+"/q/") && z.Version > 0 }
		if err == nil && !slices.ContainsFunc(nodes, takenOver) {
			err = errors.New("the repeat has not taken the place over")
		}
		return err
	})
	a.OK(t, holder.Release().Keyed())

	// Either attempt may make the grant, and the other replays it.
	grant, other := first().Want(t, http.StatusOK), repeat().Want(t, http.StatusOK)
	if grant.Lease.Replayed {
		grant, other = other, grant
	}
	// The last two find the holder there already, on a replica with waiters and on one without.
	for _, replay := range []harness.Answer{other, a.Send(t, request), b.Send(t, request)} {
		require.Equal(t, grant.Lease.Token, replay.Want(t, http.StatusOK).Lease.Token)
		require.True(t, replay.Lease.Replayed)
	}
	require.Equal(t, 1, a.WantHeld(t, grant.Lease).WaiterCount)
	a.OK(t, grant.Release().Keyed())
	between().Want(t, http.StatusOK)
}

func TestReadersHoldTogetherAndDoNotStarveAWriter(t *testing.T) {
	name := begin(t)
	read := harness.Acquire(name, harness.Claim{TTL: harness.Long, Mode: shared})
	readers := race(t, 20, read)
	tokens := map[int64]bool{}
	for i, reader := range readers {
		tokens[either(i/2).OK(t, reader.Want(t, http.StatusOK).Renewal()).Lease.Token] = true
	}
	require.Len(t, tokens, 20)
	require.Len(t, a.Send(t, harness.TakeWithoutKey(name)).Want(t, http.StatusConflict).Problem.Holders, 20)

	writer := enqueue(t, name, 1, wait(name, ""))
	b.Send(t, read).WantProblem(t, http.StatusConflict, "held")
	late := []func() harness.Answer{enqueue(t, name, 2, wait(name, shared)), enqueue(t, name, 3, wait(name, shared))}
	for i, reader := range readers {
		state := a.OK(t, harness.Inspect(name)).State
		require.Equal(t, [2]int{20 - i, 3}, [2]int{state.HolderCount, state.WaiterCount})
		either(i/3).OK(t, reader.Release().Keyed())
	}
	written := writer().Want(t, http.StatusOK)
	require.Equal(t, 2, a.WantHeld(t, written.Lease).WaiterCount)
	a.OK(t, written.Release().Keyed())
	for _, await := range late {
		require.Greater(t, await().Want(t, http.StatusOK).Lease.Token, written.Lease.Token)
	}
	require.Equal(t, 2, b.OK(t, harness.Inspect(name)).State.HolderCount)
}

func TestSharedRepeatsGetOneGrant(t *testing.T) {
	name := begin(t)
	a.OK(t, wait(name, shared))
	answers := race(t, 6, harness.Acquire(name, harness.Claim{TTL: harness.Long, Wait: harness.Long, Mode: shared, Key: harness.NewKey()}))
	for _, answer := range answers {
		require.Equal(t, answers[0].Lease.Token, answer.Want(t, http.StatusOK).Lease.Token)
	}
	state := a.OK(t, harness.Inspect(name)).State
	require.Equal(t, [2]int{2, 0}, [2]int{state.HolderCount, state.WaiterCount})
}

func TestAFollowerTracksTheLeaderByBlockingGET(t *testing.T) {
	name := begin(t)
	state := a.WantFree(t, name)
	for _, address := range []string{"one:80", "two:80"} {
		watchers := []func() harness.Answer{a.Begin(t, harness.Watch(name, state.Version, harness.Long)), b.Begin(t, harness.Watch(name, state.Version, harness.Long))}
		time.Sleep(200 * time.Millisecond) // so that they are likely to block
		leader := b.OK(t, harness.Acquire(name, harness.Claim{TTL: harness.Long, Metadata: map[string]string{"address": address}}))
		for _, await := range watchers {
			state = await().Want(t, http.StatusOK).State
			require.Equal(t, address, state.Holders[0].Metadata["address"])
		}

		timedOut, next := a.Begin(t, harness.Watch(name, state.Version, time.Second)), b.Begin(t, harness.Watch(name, state.Version, harness.Long))
		a.OK(t, leader.Renewal())
		answer := timedOut().Want(t, http.StatusOK)
		require.Equal(t, state.Version, answer.State.Version)
		require.GreaterOrEqual(t, answer.Answered.Sub(answer.Sent), time.Second)

		a.OK(t, leader.Release().Keyed())
		state = next().Want(t, http.StatusOK).State
		require.True(t, state.Free())
	}
}

func TestWaitersPastTheBoundGet429(t *testing.T) {
	name := begin(t)
	small := cluster.Launch(t, harness.ReplicaSpec{Root: root, Flags: []string{"--max-waiters", "1"}})
	harness.Must(t, small.WaitReady(harness.Context(t)))
	holder := a.OK(t, harness.TakeWithoutKey(name))
	waiter := small.Begin(t, wait(name, ""))
	version := a.AwaitWaiters(t, name, 1).Version
	for _, request := range []harness.Request{wait(name, ""), harness.Watch(name, version, harness.Long)} {
		require.Contains(t, small.Send(t, request).WantProblem(t, http.StatusTooManyRequests, "overloaded").Problem.Detail, "--max-waiters")
	}
	small.OK(t, holder.Release().Keyed())
	waiter().Want(t, http.StatusOK)
	small.OK(t, harness.Watch(name, version, harness.Long))
}
