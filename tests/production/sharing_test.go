//go:build unix

package production_test

import (
	"context"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"example.com/zklock/tests/harness"
)

const (
	maxStored  = 2 << 20
	maxWaiters = 40
)

// startShared starts replicas of one service with little room.
func startShared(t *testing.T, count int, keysFile string, flags ...string) (replicas []*harness.Replica) {
	t.Helper()
	root := harness.NewRoot()
	flags = append([]string{"--keys", keysFile, "--max-stored", "2MiB", "--max-waiters", fmt.Sprint(maxWaiters)}, flags...)
	for range count {
		replicas = append(replicas, start(t, root, flags...))
	}
	return replicas
}

// largest asks for 16 long names, with all the metadata that there may be, for a week.
func largest(claim harness.Claim) harness.Request {
	claim.TTL = 7 * 24 * time.Hour
	claim.Key = harness.NewKey()
	claim.Metadata = map[string]string{"k": strings.Repeat("v", 4095)}
	name := claim.Key + strings.Repeat("n", 220)
	for i := range 15 {
		claim.Also = append(claim.Also, fmt.Sprint(name, i))
	}
	return harness.Acquire(name, claim)
}

// fill takes the largest leases through all the replicas at once, until each is over quota.
func fill(t *testing.T, key apiKey, replicas ...*harness.Replica) (grants []harness.Answer) {
	t.Helper()
	var mu sync.Mutex
	group, ctx := errgroup.WithContext(harness.Context(t))
	for _, replica := range slices.Repeat(replicas, 2) {
		group.Go(func() error {
			for range 200 {
				answer, err := reach(ctx, replica.Caller, key.on(largest(harness.Claim{})))
				switch {
				case err != nil || answer.Problem.Code == "over_quota":
					return err
				case answer.Status == http.StatusOK:
					mu.Lock()
					grants = append(grants, answer)
					mu.Unlock()
				case answer.Problem.Code != "overloaded": // That one means that the replica is still counting.
					return fmt.Errorf("%v; want a grant or a 429", answer)
				}
			}
			return fmt.Errorf("replica %s has refused nothing", replica.Addr())
		})
	}
	require.NoError(t, group.Wait())
	return grants
}

// awaitUse returns what the key's principal uses, once that is as wanted.
func awaitUse(t *testing.T, replica *harness.Replica, key apiKey, wanted func(harness.Use) bool) (use harness.Use) {
	t.Helper()
	harness.Eventually(t, func() error {
		if use = replica.Settle(t, key.on(harness.Get("/usage"))).Want(t, http.StatusOK).Usage.Principals[0]; !wanted(use) {
			return fmt.Errorf("the use is %+v", use)
		}
		return nil
	})
	return use
}

func hasLeases(count int) func(harness.Use) bool {
	return func(use harness.Use) bool { return use.Leases == count }
}

// park has a key watch a lock more often than a replica has slots, and checks how many it is allowed.
func park(t *testing.T, replica *harness.Replica, key apiKey, allowed int64) {
	t.Helper()
	version := replica.OK(t, key.on(harness.Inspect("quiet"))).State.Version
	before := replica.Gauge(t, "zklock_waiters")
	watch := key.on(harness.Watch("quiet", version, harness.Long))
	var c crowd
	c.send(t, replica.Caller, maxWaiters+1, func(int) harness.Request { return watch })
	harness.Eventually(t, func() error {
		if refused := c.refused.Load(); refused != maxWaiters+1-allowed {
			return fmt.Errorf("%d watchers were refused", refused)
		}
		return nil
	})
	awaitMetric(t, replica.Caller, "zklock_waiters", int(before+allowed))
	replica.Send(t, watch).WantProblem(t, http.StatusTooManyRequests, "over_quota")
}

// It is serial, because its writes would slow the others.
func TestOneKeyCannotFillTheStorage(t *testing.T) {
	file := filepath.Join(t.TempDir(), "keys")
	greedy, modest := keygen(t, file, "greedy", "--prefix", "*"), keygen(t, file, "modest", "--prefix", "*")
	replicas := startShared(t, 3, file)
	a, b, c := replicas[0], replicas[1], replicas[2]
	failed := a.OK(t, greedy.on(harness.Acquire("blocked", harness.Claim{TTL: harness.Long, BlockOn: "failure"}))).Lease
	a.OK(t, greedy.on(harness.Fail(failed.Name, failed.Token)))

	grants := fill(t, greedy, replicas...)
	used := awaitUse(t, a, greedy, hasLeases(len(grants))).Bytes
	each := used / int64(len(grants))
	require.Greater(t, used, int64(maxStored*3/4))
	require.Less(t, used, maxStored*4/5+3*(maxStored/32+each), "each replica may give out a 32nd unseen")

	require.NoError(t, c.Kill())
	require.NoError(t, c.Start())
	require.NoError(t, c.WaitReady(harness.Context(t)))
	later := fill(t, greedy, c)
	require.LessOrEqual(t, int64(len(later)), maxStored/32/each+1, "a replica that has restarted gives out no more than that")
	awaitUse(t, c, greedy, hasLeases(len(grants)+len(later)))

	for _, replica := range replicas {
		awaitUse(t, replica, greedy, hasLeases(len(grants)+len(later)))
		refusal := replica.Settle(t, greedy.on(largest(harness.Claim{}))).WantProblem(t, http.StatusTooManyRequests, "over_quota")
		require.Contains(t, refusal.Problem.Detail, "storage")
		team{"modest", modest}.work(t, replica.Caller, nil)

		repeat := replica.Settle(t, grants[0].Request).Want(t, http.StatusOK).Lease
		require.Equal(t, grants[0].Lease.Token, repeat.Token)
		replica.Settle(t, greedy.on(grants[0].Renewal())).Want(t, http.StatusOK)
	}
	require.Greater(t, a.Gauge(t, "zklock_stored_bytes"), int64(maxStored*3/4))
	require.EqualValues(t, maxStored, a.Gauge(t, "zklock_stored_bytes_max"))

	b.OK(t, greedy.on(harness.Clear(failed.Name, failed.Token)))
	for _, grant := range grants[:len(grants)/2] {
		b.Settle(t, greedy.on(grant.Release()).With("Idempotency-Key", harness.NewKey())).Want(t, http.StatusNoContent)
	}
	awaitStatus(t, a, greedy.on(largest(harness.Claim{})), http.StatusOK)
}

func TestOneKeyCannotTakeEveryWaitingSlot(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "keys")
	greedy, modest := keygen(t, file, "greedy", "--prefix", "*"), keygen(t, file, "modest", "--prefix", "*")
	replica := startShared(t, 1, file)[0]
	replica.OK(t, greedy.on(harness.Take("busy")))
	wait := greedy.on(harness.Acquire("busy", harness.Claim{Wait: harness.Long}))
	new(crowd).send(t, replica.Caller, maxWaiters/2, func(int) harness.Request { return wait })
	awaitMetric(t, replica.Caller, "zklock_waiters", maxWaiters/2)
	park(t, replica, greedy, maxWaiters*4/5-maxWaiters/2)
	replica.Send(t, wait).WantProblem(t, http.StatusTooManyRequests, "over_quota")
	team{"modest", modest}.work(t, replica.Caller, nil)
}

func TestAShareCapsAllOfAPrincipalsKeys(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "keys")
	capped, second := keygen(t, file, "capped", "--prefix", "*", "--share", "25%"), keygen(t, file, "capped", "--prefix", "*")
	other := keygen(t, file, "other", "--prefix", "*")
	replica := startShared(t, 1, file)[0]
	grants := fill(t, second, replica)
	use := awaitUse(t, replica, capped, hasLeases(len(grants)))
	require.InDelta(t, 0.25, use.Share, 0)
	require.LessOrEqual(t, use.Bytes, int64(maxStored/4))
	require.Greater(t, use.Bytes, int64(maxStored/5))
	refusal := replica.Settle(t, capped.on(largest(harness.Claim{}))).WantProblem(t, http.StatusTooManyRequests, "over_quota")
	require.Contains(t, refusal.Problem.Detail, "share of 512KiB")
	park(t, replica, second, maxWaiters/4)
	replica.OK(t, other.on(largest(harness.Claim{})))
}

func TestUsageCountsBlocksPlacesAndHistoryAndShowsOthersOnlyToAnAdmin(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "keys")
	key := func(principal string) apiKey { return keygen(t, file, principal, "--prefix", "*") }
	holder, blocker, waiter, recorder := key("holder"), key("blocker"), key("waiter"), key("recorder")
	reader, ops := keygen(t, file, "holder", "--role", "read", "--prefix", "none/"), keygen(t, file, "ops", "--role", "admin")
	replicas := startShared(t, 2, file)
	a, b := replicas[0], replicas[1]

	a.OK(t, holder.on(harness.Take("held")))
	failed := a.OK(t, blocker.on(largest(harness.Claim{BlockOn: "failure"}))).Lease
	a.OK(t, blocker.on(harness.Fail(failed.Name, failed.Token)))
	block := awaitUse(t, b, blocker, func(use harness.Use) bool { return use.Leases == 0 && use.Bytes-use.HistoryBytes > 16*4000 })

	harness.Eventually(t, func() error { // A place lapses, on a slow machine.
		place := harness.Claim{Wait: time.Second, KeepPlace: 30 * time.Second, Key: "place"}
		a.Settle(t, waiter.on(harness.Acquire("held", place))).WantProblem(t, http.StatusConflict, "held")
		if use := b.Settle(t, waiter.on(harness.Get("/usage"))).Want(t, http.StatusOK).Usage.Principals[0]; use.Waiters != 1 || use.Bytes == 0 {
			return fmt.Errorf("a kept place uses %+v", use)
		}
		return nil
	})

	a.OK(t, recorder.on(a.OK(t, recorder.on(harness.Acquire("recorded", harness.Claim{TTL: harness.Long, History: true}))).Release()))
	awaitUse(t, b, recorder, func(use harness.Use) bool { return use.HistoryBytes > 0 && use.Bytes == use.HistoryBytes })
	require.Positive(t, b.Gauge(t, "zklock_history_bytes"))

	shown := func(key apiKey) (principals []string) {
		usage := b.OK(t, key.on(harness.Get("/usage"))).Usage
		require.Equal(t, 1, usage.Total.Leases)
		require.Greater(t, usage.Total.Bytes, block.Bytes)
		require.EqualValues(t, maxStored, usage.MaxBytes)
		require.Equal(t, maxWaiters, usage.MaxWaiters)
		for _, use := range usage.Principals {
			principals = append(principals, use.Principal)
		}
		return principals
	}
	require.Equal(t, []string{"holder"}, shown(holder))
	require.Equal(t, []string{"holder"}, shown(reader))
	require.Subset(t, shown(ops), []string{"holder", "blocker", "recorder", "ops"})
	b.Send(t, harness.Get("/usage")).WantProblem(t, http.StatusUnauthorized, "unauthorized")
	require.NotContains(t, string(b.OK(t, harness.Get("/metrics")).Body), "blocker")

	a.OK(t, blocker.on(harness.Clear(failed.Name, failed.Token)))
	awaitUse(t, b, blocker, func(use harness.Use) bool { return use.Bytes == use.HistoryBytes })
}

// It is serial, because its flood would slow the others.
func TestTwoTeamsWorkBesideOneThatMisbehaves(t *testing.T) {
	const connections = 100
	file := filepath.Join(t.TempDir(), "keys")
	key := func(principal string) apiKey { return keygen(t, file, principal, "--prefix", "*") }
	bad, teams := key("bad"), []team{{"red", key("red")}, {"blue", key("blue")}}
	replicas := startShared(t, 3, file, "--max-connections", fmt.Sprint(connections), "--request-timeout", "5m")
	load, grants := harness.NewLoad(t), map[team][]harness.Answer{}
	for _, replica := range replicas {
		for _, team := range teams {
			grants[team] = append(grants[team], team.keepLeases(t, load, replica.Caller, 1)...)
		}
	}

	fill(t, bad, replicas...)
	for _, replica := range replicas {
		park(t, replica, bad, maxWaiters*4/5)
		flood(load, replica.Addr(), 3*connections/2, halfRequests(bad)...)
		load.Repeat(func(ctx context.Context) {
			_, _ = replica.Do(ctx, bad.on(largest(harness.Claim{}))) // It does not take no for an answer.
			time.Sleep(200 * time.Millisecond)
		})
	}
	for _, replica := range replicas {
		awaitEvictions(t, replica.Caller, connections)
		for _, team := range teams {
			team.work(t, replica.Caller, grants[team])
		}
	}
	load.Stop()
	require.Empty(t, load.Losses())
}
