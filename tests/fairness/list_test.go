package fairness_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

// holdNames takes the names with the numbers from first up to end, ten to a grant.
func holdNames(t *testing.T, replica *harness.Replica, first, end int) {
	t.Helper()
	const together = 10
	replica.AllOK(t, (end-first)/together, func(i int) harness.Request {
		names := make([]string, together)
		for j := range names {
			names[j] = fmt.Sprintf("customer/account-%06d", first+i*together+j)
		}
		return acquire(names[0], harness.Claim{Also: names[1:]})
	})
}

// A replica's work shows in the memory that it allocates, which unlike its processor
// time does not depend on the machine.
func TestAPageCostsNoMoreAmongTenTimesTheNames(t *testing.T) {
	const few, many, pages, size = 2000, 20_000, 10, 25
	const allocatedBytes = "go_memstats_alloc_bytes_total"
	root := harness.NewRoot()
	replica := cluster.Replica(t, root)
	// The cheapest page counts, since the first may have to learn all the names, and work
	// in the background adds to others. A lock is taken before each, so what the replica
	// has learnt does not stay true.
	costOfPage := func() (read, allocated int64) {
		var reads, allocations []int64
		cursor := ""
		for range pages {
			replica.OK(t, acquire("other-"+harness.NewKey(), harness.Claim{}))
			readBefore := cluster.Reads(t, root)
			allocatedBefore := replica.Gauge(t, allocatedBytes)
			page := replica.OK(t, harness.List("", size, cursor)).Page
			allocations = append(allocations, replica.Gauge(t, allocatedBytes)-allocatedBefore)
			reads = append(reads, cluster.Reads(t, root).Since(readBefore).Bytes)
			require.Len(t, page.Locks, size)
			cursor = page.NextCursor
		}
		t.Logf("the pages read %d bytes, and allocated %d", reads, allocations)
		return slices.Min(reads), slices.Min(allocations)
	}

	holdNames(t, replica, 0, few)
	readAmongFew, allocatedAmongFew := costOfPage()
	holdNames(t, replica, few, many)
	harness.Eventually(t, func() error { // a census of the new names may outlast all the pages
		if read, allocated := costOfPage(); read >= readAmongFew*5/2 || allocated >= allocatedAmongFew*5/2 {
			return fmt.Errorf("a page read %d bytes and allocated %d; among few names, %d and %d", read, allocated, readAmongFew, allocatedAmongFew)
		}
		return nil
	})
}
