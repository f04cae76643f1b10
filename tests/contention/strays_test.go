package contention_test

import (
	"net/http"
	"path"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

// plant makes a node beside the root's only holder, and returns its path.
func plant(t *testing.T, tree *harness.Tree, root, name string) string {
	t.Helper()
	holders := tree.Holders(t, root)
	require.Len(t, holders, 1)
	stray := path.Join(path.Dir(holders[0].Path), name)
	harness.Must(t, tree.Create(stray, []byte("not a record")))
	return stray
}

// wantServed checks that a lease is listed, shown and renewed, with no 503.
func wantServed(t *testing.T, replica *harness.Replica, grant harness.Answer) {
	t.Helper()
	listed := map[string]harness.State{}
	for _, lock := range replica.OK(t, harness.List("", 0, "")).Page.Locks {
		listed[lock.Name] = lock
	}
	require.True(t, listed[grant.Lease.Name].HeldBy(grant.Lease.Token), "the list has %+v", listed)
	shown := replica.OK(t, harness.Inspect(grant.Lease.Name))
	require.True(t, shown.State.HeldBy(grant.Lease.Token), "%v", shown)
	replica.OK(t, grant.Renewal())
}

func TestAStrayNodeStopsOnlyNewGrantsOfItsLock(t *testing.T) {
	t.Parallel()
	root := harness.NewRoot()
	first, second, tree := cluster.Replica(t, root), cluster.Replica(t, root), cluster.Tree(t)
	reader := first.OK(t, harness.Share("x"))
	stray := plant(t, tree, root, "left-by-hand")
	wantRefused := func(replica *harness.Replica, request harness.Request) {
		t.Helper()
		detail := replica.Send(t, request).Want(t, http.StatusServiceUnavailable).Problem.Detail
		require.Contains(t, detail, "left-by-hand")
		require.NotContains(t, detail, "quorum")
	}

	neighbour := first.OK(t, harness.Take("y"))
	for _, replica := range []*harness.Replica{second, first} {
		wantServed(t, replica, neighbour)
		wantServed(t, replica, reader)
		wantRefused(replica, harness.Share("x"))
		replica.OK(t, harness.Get("/readyz"))
	}
	second.OK(t, reader.Release())
	wantRefused(first, harness.Take("x"))

	harness.Must(t, tree.Delete(stray))
	require.Greater(t, first.Settle(t, harness.Take("x")).Want(t, http.StatusOK).Lease.Token, reader.Lease.Token)
}

func TestANodeWhoseNameBeginsWithAnUnderscoreIsIgnored(t *testing.T) {
	t.Parallel()
	root := harness.NewRoot()
	first, second := cluster.Replica(t, root), cluster.Replica(t, root)
	holder := first.OK(t, harness.Take("x"))
	plant(t, cluster.Tree(t), root, "_note")

	wantServed(t, second, holder)
	second.Send(t, harness.Take("x")).WantProblem(t, http.StatusConflict, "held")
	second.OK(t, holder.Release())
	first.WantFree(t, "x")
	wantServed(t, second, first.OK(t, harness.Take("x")))
}
