package bench_test

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/zklock/internal/bench"
	"example.com/zklock/tests/harness"
)

func TestOnlyARunWithHistoryIsRecorded(t *testing.T) {
	root := harness.NewRoot()
	replica, tree := cluster.Replica(t, root), cluster.Tree(t)
	args := "saturate --clients 1 --duration 0.2 --url " + replica.Addr()
	start(t, args).result(t, 0)
	archives, err := tree.CountArchives(root)
	require.NoError(t, err)
	require.Zero(t, archives)

	start(t, args+" --history").result(t, 0)
	archives, err = tree.CountArchives(root)
	require.NoError(t, err)
	require.Positive(t, archives)
}

func recording(t *testing.T, addr string) *bench.Zklock {
	t.Helper()
	endpoint, err := bench.NewEndpoint(addr, "", nil)
	require.NoError(t, err)
	t.Cleanup(endpoint.Close)
	return &bench.Zklock{Replicas: []*bench.Endpoint{endpoint}, History: true}
}

func TestSharedJobsAreCountedInTheArchiveAndOnItsPage(t *testing.T) {
	const jobs = 12
	ctx, root := harness.Context(t), harness.NewRoot()
	replica, tree := cluster.Replica(t, root), cluster.Tree(t)
	target := recording(t, replica.Addr())
	failed, err := bench.RunJobs(ctx, target, 4, jobs, func() bench.LockRequest {
		return bench.LockRequest{Name: "one", TTL: time.Minute, Wait: time.Minute, Shared: true}
	})
	require.NoError(t, err)

	// A job that failed may have left a hold, or an open entry.
	holds := replica.Holds(t, "one")
	require.InDelta(t, jobs, len(holds), float64(failed))
	require.Equal(t, "shared", holds[0].Mode)
	onPage, err := target.ReadHistory(ctx, "one", 5)
	require.NoError(t, err)
	require.Equal(t, 5, onPage)

	sizes, err := tree.ArchiveSizes(root)
	require.NoError(t, err)
	require.Len(t, sizes, 1)
	archive := slices.Collect(maps.Keys(sizes))[0]
	require.InDelta(t, jobs, sizes[archive], float64(failed))
	entries, err := tree.CountChildren(archive)
	require.NoError(t, err)
	require.InDelta(t, jobs, entries, float64(failed))
}

func TestJobsAreGivenUpIfManyFail(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		refuse(w, http.StatusServiceUnavailable, "unavailable")
	}))
	defer server.Close()
	target := recording(t, server.URL)
	request := func() bench.LockRequest { return bench.LockRequest{Name: "one", TTL: time.Minute} }

	failed, err := bench.RunJobs(harness.Context(t), target, 1, 3, request)
	require.NoError(t, err)
	require.Equal(t, 3, failed)

	failed, err = bench.RunJobs(harness.Context(t), target, 1, 1000, request)
	require.ErrorContains(t, err, "unavailable")
	require.Equal(t, 100, failed)
}
