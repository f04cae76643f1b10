package fairness_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

// A far replica that spent a round trip on each lease would need minutes.
func TestLeasesThatEndTogetherOnAFarReplicaHoldNobodyUp(t *testing.T) {
	const leases, waiters, ttl = 500, 20, 4 * time.Second
	far := replicaAt(t, harness.NewRoot(), overseas)
	neighbour := harness.NewLoad(t)
	neighbour.Keep(far.Do, far.OK(t, acquire("neighbour", harness.Claim{TTL: 5 * time.Second})))
	deletions := far.link.Tally(harness.Does(harness.OpDelete, "/ending-"))
	grants := newCrowd(t, far.Replica).takeAtOnce(leases, func(i int) harness.Request {
		return acquire(fmt.Sprint("ending-", i), harness.Claim{TTL: ttl})
	})
	require.Equal(t, leases, len(grants), "grants")
	before := deletions.Count()

	var successors []func() harness.Answer
	for _, grant := range grants[:waiters] {
		successors = append(successors, far.Begin(t, acquire(grant.Lease.Name, harness.Claim{Wait: wait})))
	}
	for i, await := range successors {
		successor := await().Want(t, http.StatusOK)
		require.False(t, successor.Answered.Before(grants[i].Deadline()), "a lease ended early")
	}
	harness.Eventually(t, func() error {
		if left := far.ListAll(t, "ending-", 0); len(left) > waiters {
			return fmt.Errorf("%d locks are still held", len(left))
		}
		return nil
	})
	require.Less(t, deletions.Count()-before, leases/2, "requests that delete")
	neighbour.Stop()
	require.Empty(t, neighbour.Losses())
}
