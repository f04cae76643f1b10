package contention_test

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

// awaitParked returns once the replica has count blocking GETs, and has
// finished the reads with which they began.
func awaitParked(t *testing.T, replica *harness.Replica, readsOfLock *atomic.Int64, count int64) {
	t.Helper()
	harness.Eventually(t, func() error {
		if waiting := replica.Gauge(t, "zklock_waiters"); waiting != count {
			return fmt.Errorf("%d of %d watchers are waiting", waiting, count)
		}
		before := readsOfLock.Load()
		time.Sleep(500 * time.Millisecond)
		if reads := readsOfLock.Load() - before; reads > 10 {
			return fmt.Errorf("idle watchers caused %d reads in half a second", reads)
		}
		return nil
	})
}

// A caller who follows a lock asks again after each answer, so the cost of a
// change includes the watchers' return as well as their answers.
func TestWatchersOfOneLockShareTheReadsOfAChange(t *testing.T) {
	const watchers, changes = 300, 3
	root := harness.NewRoot()
	tap := cluster.Wiretap(t)
	watched, other := cluster.Replica(t, root, tap.Addrs()...), cluster.Replica(t, root)
	readsOfLock := tap.CountReads("/x")
	var readers []harness.Answer
	for range changes + 1 {
		readers = append(readers, other.OK(t, harness.Share("x")))
	}

	for i, leaving := range readers[:changes] {
		version := watched.OK(t, harness.Inspect("x")).State.Version
		before := readsOfLock.Load()
		var pending []func() harness.Answer
		for range watchers {
			pending = append(pending, watched.Begin(t, harness.Watch("x", version, harness.Long)))
		}
		awaitParked(t, watched, readsOfLock, watchers)

		other.OK(t, leaving.Release())
		for _, await := range pending {
			state := await().Want(t, http.StatusOK).State
			require.NotEqual(t, version, state.Version)
			require.Equal(t, changes-i, state.HolderCount)
		}
		reads := readsOfLock.Load() - before
		require.Positive(t, reads)
		t.Logf("%d watchers following one change cost %d reads", watchers, reads)
		require.Less(t, reads, int64(watchers/5), "reads for %d watchers to follow one change", watchers)
	}
}
