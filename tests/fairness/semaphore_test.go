package fairness_test

import (
	"fmt"
	"net/http"
	"path"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

// A replica reads every queue again after some seconds, which would hide a waiter that
// watches the wrong node. So the waiter is raced against jobs on its own replica.
func TestAWaiterBehindKeptPlacesGetsASlotThatTheyLeaveFree(t *testing.T) {
	t.Parallel()
	const jobs = 10
	for _, limit := range []int{2, 3} {
		t.Run(fmt.Sprint("limit ", limit), func(t *testing.T) {
			t.Parallel()
			root := harness.NewRoot()
			near, far := cluster.Replica(t, root), replicaAt(t, root, inland)
			holders := near.AllOK(t, limit, func(int) harness.Request { return acquire("x", shared(limit)) })
			absent := withoutWait(shared(limit))
			absent.KeepPlace = 30 * time.Second
			for range limit - 1 {
				near.Send(t, acquire("x", absent)).Want(t, http.StatusConflict)
			}
			await := far.Begin(t, acquire("x", shared(limit)))
			near.AwaitWaiters(t, "x", limit)

			runJobs := func(count int) (last harness.Answer) {
				for range count {
					last = far.OK(t, acquire("other", harness.Claim{}))
					far.OK(t, last.Release())
				}
				return last
			}
			for _, holder := range holders {
				runJobs(2) // The waiter sees each state of the semaphore.
				near.OK(t, holder.Release())
			}
			lastJob := runJobs(jobs)
			grant := await().Want(t, http.StatusOK)
			require.Less(t, grant.Lease.Token, lastJob.Lease.Token, "the semaphore stood empty during %d jobs", jobs)
		})
	}
}

// If each grant listed the holders, the cost of filling would grow with the square of
// their number.
func TestALargeSemaphoreFillsWithoutAListingForEachGrant(t *testing.T) {
	const atOnce, later = 800, 200
	root := harness.NewRoot()
	replica := replicaAt(t, root, nextDoor)
	request := func(int) harness.Request { return acquire("x", withoutWait(shared(atOnce+later))) }

	grants := newCrowd(t, replica.Replica).takeAtOnce(atOnce, request)
	require.Equal(t, atOnce, len(grants), "grants to callers who came at once")
	var listingBytes int64
	for _, holder := range cluster.Tree(t).Holders(t, root) {
		listingBytes += int64(len(path.Base(holder.Path)))
	}

	before := cluster.Reads(t, root)
	grants = append(grants, replica.AllOK(t, later, request)...)
	reads := cluster.Reads(t, root).Since(before)
	t.Logf("the last %d grants read %d bytes; a listing has %d", later, reads.Bytes, listingBytes)
	require.Less(t, reads.Bytes, listingBytes*later/4, "grants should share their listings")

	slots := map[int]bool{}
	for _, grant := range grants {
		slots[*grant.Lease.Slot] = true
	}
	require.Equal(t, atOnce+later, len(slots), "different slots")
	replica.Send(t, request(0)).WantProblem(t, http.StatusConflict, "held")
}
