package bench_test

import (
	"errors"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/zklock/internal/bench"
	"example.com/zklock/tests/harness"
)

func TestWorkloadsReleaseAllThatTheyTake(t *testing.T) {
	root := harness.NewRoot()
	a, b := cluster.Replica(t, root), cluster.Replica(t, root)
	for name, test := range map[string]struct{ args, op string }{
		"saturate":  {"--clients 4 --release-elsewhere --idempotency-keys", bench.OpAcquire},
		"mission":   {"--rate 10", bench.OpAcquire},
		"renew":     {"--clients 4", bench.OpRenew},
		"bulk":      {"--clients 2 --batch 5", bench.OpRenewInBulk},
		"hot":       {"--waiters 4", bench.OpAcquire},
		"flood":     {"--rate 10 --leases 2", bench.OpAcquire},
		"semaphore": {"--waiters 4 --max-holders 2", bench.OpAcquire},
		"transfers": {"--clients 4 --names 3", bench.OpAcquire},
		"idle":      {"", bench.OpAcquire},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			result := start(t, name+" --duration 2 --ttl 20 --url "+a.Addr()+","+b.Addr()+" "+test.args).result(t, 0)
			require.Positive(t, result.Latency(test.op, bench.CodeOK).Count)
			require.Positive(t, result.Latency(bench.OpRelease, bench.CodeOK).Count)
			require.Zero(t, result.LeasesLost)
			// After an error a lock may be held under a token that nobody knows.
			if len(result.Errors) == 0 {
				wantNoneHeld(t, a, result.Prefix)
			}
		})
	}
}

func TestHotWaitsWithEachOfItsPriorities(t *testing.T) {
	replica := cluster.Replica(t, harness.NewRoot())
	running := start(t, "hot --waiters 8 --priorities 2 --duration 10m --url "+replica.Addr())
	seen := map[int]bool{}
	harness.Eventually(t, func() error {
		for _, lock := range replica.ListAll(t, "bench-", 100) {
			for _, waiter := range lock.Waiters {
				seen[waiter.Priority] = true
			}
		}
		if len(seen) < 2 {
			return errors.New("all waiters have had one priority")
		}
		return nil
	})
	require.NoError(t, running.Signal(os.Interrupt))
	require.Zero(t, running.result(t, 0).LeasesLost)
	require.Equal(t, map[int]bool{0: true, 1: true}, seen)
}

func wantNoneHeld(t *testing.T, replica *harness.Replica, prefix string) {
	t.Helper()
	for _, lock := range replica.ListAll(t, prefix, 100) {
		replica.WantFree(t, lock.Name) // a listing may be stale
	}
}

func TestKeepOutlastsItsTTLAndReleases(t *testing.T) {
	replica := cluster.Replica(t, harness.NewRoot())
	result := start(t, "keep --leases 5 --ttl 5 --duration 6 --url "+replica.Addr()).result(t, 0)
	require.Equal(t, 5, result.Leases)
	require.Zero(t, result.LeasesLost)
	require.EqualValues(t, 5, result.Latency(bench.OpRelease, bench.CodeOK).Count)
	wantNoneHeld(t, replica, result.Prefix)
}

func TestHoldTimesTheExpiryOfItsSample(t *testing.T) {
	replica := cluster.Replica(t, harness.NewRoot())
	result := start(t, "hold --no-renew --leases 10 --sample 4 --ttl 2 --url "+replica.Addr()).result(t, 0)
	require.Equal(t, 10, result.Leases)
	require.EqualValues(t, 4, result.Expiry.Watched)
	require.EqualValues(t, 4, result.Expiry.Lateness.Count)
	require.Zero(t, result.Early)
}

func TestAnInterruptedHoldReportsAndReleases(t *testing.T) {
	replica := cluster.Replica(t, harness.NewRoot())
	running := start(t, "hold --leases 5 --ttl 10m --duration 10m --url "+replica.Addr())
	harness.Eventually(t, func() error {
		if len(replica.ListAll(t, "bench-", 100)) < 5 {
			return errors.New("the leases are not all taken")
		}
		return nil
	})
	require.NoError(t, running.Signal(os.Interrupt))
	result := running.result(t, 0)
	require.True(t, result.Interrupted)
	require.EqualValues(t, 5, result.Latency(bench.OpRelease, bench.CodeOK).Count)
	wantNoneHeld(t, replica, result.Prefix)
}
