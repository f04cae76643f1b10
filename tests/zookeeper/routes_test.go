package zookeeper_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

// waitFor asks for a lock, and waits for as long as a test would.
func waitFor(name string) harness.Request {
	return harness.Acquire(name, harness.Claim{TTL: harness.Long, Wait: harness.Patience, Key: harness.NewKey()})
}

// tap puts a wiretap in front of some servers for one test.
func tap(t *testing.T, servers ...string) *harness.Wiretap {
	t.Helper()
	wiretap, err := harness.NewWiretap(servers)
	require.NoError(t, err)
	t.Cleanup(wiretap.Close)
	return wiretap
}

// everythingWorks takes a lock through a grant, a refusal, a renewal, the queue,
// a watch, a list, a release and an expiry.
func everythingWorks(t *testing.T, a, b *harness.Replica) {
	t.Helper()
	grant := a.Settle(t, harness.Take("x")).Want(t, http.StatusOK)
	b.Settle(t, harness.Take("x")).WantProblem(t, http.StatusConflict, "held")
	b.Settle(t, grant.Renewal()).Want(t, http.StatusOK)

	waiter := b.Begin(t, waitFor("x"))
	queued := a.AwaitWaiters(t, "x", 1)
	watcher := a.Begin(t, harness.Watch("x", queued.Version, harness.Patience))
	require.Len(t, b.ListAll(t, "", 0), 1)
	a.Settle(t, grant.Release()).Want(t, http.StatusNoContent)
	next := waiter().Want(t, http.StatusOK)
	require.Greater(t, next.Lease.Token, grant.Lease.Token)
	require.NotEqual(t, queued.Version, watcher().Want(t, http.StatusOK).State.Version)
	a.Settle(t, next.Release()).Want(t, http.StatusNoContent)

	short := harness.Acquire("x", harness.Claim{TTL: time.Second, Key: harness.NewKey()})
	b.Outwait(t, a.Settle(t, short).Want(t, http.StatusOK))
}

// launchPatient starts a replica that would keep trying for far longer than a
// test waits. Any error that it answers with is therefore not a timeout.
func launchPatient(t *testing.T, root string, servers ...string) *harness.Replica {
	t.Helper()
	r := replicas.Launch(t, harness.ReplicaSpec{ZooKeeper: servers, Root: root, Flags: []string{"--request-timeout", "10m"}})
	harness.Must(t, r.WaitFor(harness.Context(t), "/healthz"))
	return r
}

// wantRefusal ends the test unless each request gets a 503 that names the setting.
func wantRefusal(t *testing.T, r *harness.Replica, setting string, requests ...harness.Request) {
	t.Helper()
	for _, request := range requests {
		answer := r.Send(t, request).WantProblem(t, http.StatusServiceUnavailable, "unavailable")
		require.Contains(t, answer.Problem.Detail, setting, answer.String())
	}
}
