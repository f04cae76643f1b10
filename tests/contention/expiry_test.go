package contention_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

// takeUntilOneInstant takes leases that all end at the time that it returns. If
// the machine is too slow to take them well before then, it starts over.
func takeUntilOneInstant(t *testing.T, replica *harness.Replica, leases int) time.Time {
	t.Helper()
	for lead := 8 * time.Second; lead <= harness.Patience; lead *= 2 {
		end := time.Now().Add(lead)
		replica.AllOK(t, leases, func(i int) harness.Request {
			return harness.Acquire(fmt.Sprint("crowd-", harness.NewKey(), "-", i), harness.Claim{TTL: max(time.Until(end), time.Second)})
		})
		if time.Until(end) > 2*time.Second {
			return end
		}
	}
	t.Fatalf("%d leases could not be taken before their end", leases)
	return time.Time{}
}

// Every write waits behind those before it, so a write for each lease that ends
// would stall the renewals of the others.
func TestLeasesThatEndTogetherAreClearedInFewWrites(t *testing.T) {
	const leases = 600
	root := harness.NewRoot()
	replica, tree := cluster.Replica(t, root), cluster.Tree(t)
	end := takeUntilOneInstant(t, replica, leases)

	neighbour := replica.OK(t, harness.Acquire("neighbour", harness.Claim{TTL: 10 * time.Second}))
	keeping, stop := context.WithCancel(t.Context())
	defer stop()
	kept := make(chan error, 1)
	go func() { kept <- harness.Keep(keeping, replica.Do, neighbour) }()
	before := cluster.Zxid(t)
	time.Sleep(time.Until(end))

	awaitCleared := func(what string, counts func(harness.Znode) bool) {
		harness.Eventually(t, func() error {
			nodes, err := tree.LocalLocks(root) // Locks would add a write of its own.
			if i := slices.IndexFunc(nodes, func(z harness.Znode) bool { return strings.Contains(z.Path, "/crowd-") && counts(z) }); i >= 0 {
				return fmt.Errorf("%s are left, such as %s", what, nodes[i].Path)
			}
			return err
		})
		writes := cluster.Zxid(t) - before
		t.Logf("%d %s were gone after %d writes", leases, what, writes)
		require.Less(t, writes, int64(leases/2), "writes to clear %d %s", leases, what)
	}
	awaitCleared("holders", harness.Znode.IsHolder)
	awaitCleared("containers", func(harness.Znode) bool { return true })

	stop()
	harness.Must(t, <-kept)
	replica.WantHeld(t, neighbour.Lease)
}

// A new leader gives every session a full timeout, so while elections come less
// than a TTL apart, only a replica can end a lease.
func TestAnAbandonedLeaseEndsAlthoughElectionsKeepRestartingItsSession(t *testing.T) {
	const ttl = 10 * time.Second
	replica := cluster.Replica(t, harness.NewRoot())
	abandoned := replica.OK(t, harness.Acquire("abandoned", harness.Claim{TTL: ttl}))

	// Calm is the time between two deaths of a leader.
	calmSince, longestCalm := abandoned.Sent, time.Duration(0)
	var seen harness.Answer
	for elections := 0; !seen.State.Free(); elections++ {
		require.Less(t, time.Since(abandoned.Sent), 4*ttl, "the lock is still held after %d elections", elections)
		leader, _ := cluster.Roles(t)
		killing := time.Now()
		harness.Must(t, cluster.Servers()[leader].Kill())
		calmSince, longestCalm = killing, max(longestCalm, time.Since(calmSince))
		harness.Must(t, cluster.Servers()[leader].Start())
		harness.Must(t, cluster.WaitReady(harness.Context(t)))
		time.Sleep(time.Second) // The replica needs a quorum for long enough to write.
		seen = replica.Settle(t, harness.Inspect("abandoned")).Want(t, http.StatusOK)
	}
	require.False(t, seen.Answered.Before(abandoned.Deadline()), "the lock was free before the holder's deadline")

	// On a machine so slow that ZooKeeper had its chance, the log tells who it was.
	if max(longestCalm, time.Since(calmSince)) >= ttl {
		log, err := replica.Log()
		harness.Must(t, err)
		require.Contains(t, log, `"event":"expiry"`, "the replica left the lease to ZooKeeper")
	}
}
