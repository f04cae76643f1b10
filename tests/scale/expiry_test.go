package scale_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

// The last of the leases should be gone within 1.5 s of their end, and leases of
// 2 s that are being renewed should live through it.
func BenchmarkTwentyThousandLeasesEndInOneInstant(b *testing.B) {
	const leases, neighbours, lead = 20_000, 50, 90 * time.Second
	cluster := start(b, harness.EnsembleSpec{Servers: 3})
	r := cluster.Replica(b, harness.NewRoot()).Unchecked()
	leader, _ := cluster.Roles(b)

	// Each attempt has a shorter TTL than the last, so it takes a name of its own.
	end := time.Now().Add(lead)
	grants := r.AllOK(b, leases, func(int) harness.Request {
		return harness.Acquire(harness.NewKey(), harness.Claim{TTL: max(time.Until(end), time.Second)})
	})
	require.Greater(b, time.Until(end), 5*time.Second, "the leases were not taken in time")
	for _, grant := range grants {
		if grant.Deadline().After(end) {
			end = grant.Deadline()
		}
	}

	time.Sleep(time.Until(end.Add(-3 * time.Second)))
	others := newBackground(b)
	for i := range neighbours {
		others.keep(r.Do, r.OK(b, harness.Acquire(fmt.Sprint("other-", i), harness.Claim{TTL: 2 * time.Second})))
	}
	var jobs timings
	others.repeat(func(ctx context.Context) {
		began := time.Now()
		job(ctx, r, "probe-"+harness.NewKey())
		jobs.add(time.Since(began))
		time.Sleep(10 * time.Millisecond)
	})

	// Asking a replica about the locks would draw its attention to them.
	time.Sleep(time.Until(end))
	harness.Eventually(b, func() error {
		// A few more than the neighbours are allowed for the probe's own lock.
		if left := harness.ServerFigure(b, harness.Addrs(cluster)[leader], "mntr", "zk_ephemerals_count"); left > neighbours+5 {
			return fmt.Errorf("%d holders are left", left)
		}
		return nil
	})
	b.ReportMetric(time.Since(end).Seconds(), "s-late")

	time.Sleep(5 * time.Second) // Clearing the containers may stall calls too.
	others.stop()
	b.ReportMetric(float64(others.lost.Load()), fmt.Sprint("lost-of-", neighbours))
	jobs.report(b, 1, "ms-longest-job")
}
