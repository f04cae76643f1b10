package contention_test

import (
	"net/http"
	"path"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

func TestOneKeyedReadSentToTwoReplicasAtOnceIsGrantedOnce(t *testing.T) {
	root := harness.NewRoot()
	first, second := cluster.Replica(t, root), cluster.Replica(t, root)
	reader := first.OK(t, harness.Share("x"))
	for range 40 {
		request := harness.Share("x")
		awaitOne, awaitOther := first.Begin(t, request), second.Begin(t, request)
		one, other := awaitOne().Want(t, http.StatusOK), awaitOther().Want(t, http.StatusOK)
		require.Equal(t, one.Lease.Token, other.Lease.Token, "one key was granted twice")
		require.NotEqual(t, one.Lease.Replayed, other.Lease.Replayed, "one answer is the grant, and the other its replay")

		first.OK(t, one.Release())
		second.WantHeld(t, reader.Lease)
	}
}

// The second replica has seen none of the tokens. If it searched the holders
// for each renewal, the cost would grow with the square of their number.
func TestReadersMoveToAnotherReplicaWithoutASearchForEach(t *testing.T) {
	const readers = 400
	root := harness.NewRoot()
	tap := cluster.Wiretap(t)
	first, second := cluster.Replica(t, root, tap.Addrs()...), cluster.Replica(t, root, tap.Addrs()...)
	requests := make([]harness.Request, readers)
	for i := range requests {
		requests[i] = harness.Share("x")
	}
	grants := first.AllOK(t, readers, func(i int) harness.Request { return requests[i] })
	var listingBytes int64
	for _, holder := range cluster.Tree(t).Holders(t, root) {
		listingBytes += int64(len(path.Base(holder.Path)))
	}

	// On the way back, the first replica finds all that it knew out of date.
	for _, replica := range []*harness.Replica{second, first} {
		before, readsOfLock := cluster.Reads(t, root), tap.CountReads("/x")
		renewals := replica.AllOK(t, readers, func(i int) harness.Request { return grants[i].Renewal() })
		reads := cluster.Reads(t, root).Since(before)
		t.Logf("%d renewals cost %d reads and %d bytes; a listing has %d", readers, readsOfLock.Load(), reads.Bytes, listingBytes)
		for i, renewal := range renewals {
			require.Equal(t, grants[i].Lease.Token, renewal.Lease.Token)
		}
		require.LessOrEqual(t, readsOfLock.Load(), int64(10*readers), "a renewal should cost a few reads")
		require.LessOrEqual(t, reads.Bytes, listingBytes*readers/4, "renewals should share their listings")
	}
	require.Equal(t, readers, second.OK(t, harness.Inspect("x")).State.HolderCount)
}
