package zookeeper_test

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

// The follower here works on two requests at a time, and sheds any that has had
// to wait. It stutters, so that requests wait on the fastest of machines too.
//
// A limit of one would hang it now and then. ZooKeeper 3.8.0's CommitProcessor can
// miss a wake-up, and then sleeps until the next request or commit reaches it.
func TestWaitsAndWatchesEndCorrectlyWhileRequestsAreShed(t *testing.T) {
	cluster := replicas.Another(t, harness.EnsembleSpec{Servers: 3, Partitionable: true, Settings: map[string]string{
		"request_throttle_max_requests": "2", "throttled_op_wait_time": "5", "syncLimit": "50",
	}})
	_, followers := cluster.Roles(t)
	root, server := harness.NewRoot(), harness.Addrs(cluster)[followers[0]]
	a, b := cluster.Replica(t, root, server), cluster.Replica(t, root, server)
	shed := func() int64 { return harness.ServerFigure(t, server, "mntr", "zk_throttled_ops") }
	before := shed()

	stuttering, stop := context.WithCancel(t.Context())
	var stutter sync.WaitGroup
	defer stutter.Wait()
	defer stop()
	stutter.Go(func() {
		for stuttering.Err() == nil {
			_ = cluster.Lag(followers[0]) // these fail only if the ensemble is not partitionable
			time.Sleep(20 * time.Millisecond)
			_ = cluster.Heal()
			time.Sleep(10 * time.Millisecond)
		}
	})

	// The replicas are the server's only clients, so all that it sheds is theirs.
	rounds := 0
	for deadline := time.Now().Add(harness.Patience); rounds < 5 || shed()-before < 100; rounds++ {
		require.True(t, time.Now().Before(deadline), "only %d requests were shed in %d rounds", shed()-before, rounds)
		handOver(t, a, b, fmt.Sprint("round-", rounds))
	}
	t.Logf("%d requests were shed in %d rounds", shed()-before, rounds)
}

// handOver passes several locks at once from a holder to a waiter, with a watcher
// on each. It allows no 503.
func handOver(t *testing.T, a, b *harness.Replica, prefix string) {
	t.Helper()
	const locks = 4
	all := func(r *harness.Replica, request func(i int) harness.Request) (await func(status int) []harness.Answer) {
		var pending [locks]func() harness.Answer
		for i := range pending {
			pending[i] = r.Begin(t, request(i))
		}
		return func(status int) (answers []harness.Answer) {
			for _, next := range pending {
				answers = append(answers, next().Want(t, status))
			}
			return answers
		}
	}
	name := func(i int) string { return fmt.Sprint(prefix, "-", i) }

	grants := all(a, func(i int) harness.Request { return harness.Take(name(i)) })(http.StatusOK)
	waiters := all(b, func(i int) harness.Request { return waitFor(name(i)) })
	var versions [locks]string
	for i := range versions {
		versions[i] = a.AwaitWaiters(t, name(i), 1).Version
	}
	watchers := all(a, func(i int) harness.Request { return harness.Watch(name(i), versions[i], harness.Patience) })
	all(b, func(i int) harness.Request { return grants[i].Renewal() })(http.StatusOK)
	all(b, func(i int) harness.Request { return grants[i].Release() })(http.StatusNoContent)

	next, seen := waiters(http.StatusOK), watchers(http.StatusOK)
	for i := range locks {
		require.Greater(t, next[i].Lease.Token, grants[i].Lease.Token)
		require.NotEqual(t, versions[i], seen[i].State.Version)
		require.Zero(t, a.WantHeld(t, next[i].Lease).WaiterCount)
	}
	all(a, func(i int) harness.Request { return next[i].Release() })(http.StatusNoContent)
}
