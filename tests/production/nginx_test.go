//go:build unix

package production_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

// It is serial, because its crowd would slow the others.
func TestNginxCarriesACrowdAndLeavesAFrozenReplica(t *testing.T) {
	const holders, waiters = 40, 2000
	root := harness.NewRoot()
	first, second := start(t, root), start(t, root)
	proxy := harness.StartNginx(t, first.Addr(), second.Addr())
	name := func(i int) string { return fmt.Sprint("a b/%41?/", i%holders) } // nginx must not decode it twice
	grants := proxy.AllOK(t, holders, func(i int) harness.Request { return harness.Take(name(i)) })
	var c crowd
	// The crowd comes in waves. All at once, it would overload replicas that have the race detector.
	const wave = 200
	for sent := wave; sent <= waiters; sent += wave {
		c.send(t, proxy.Unchecked(), wave, func(i int) harness.Request { return harness.Acquire(name(i), harness.Claim{Wait: harness.Long}) })
		for i := range holders {
			first.AwaitWaiters(t, name(i), sent/holders)
		}
	}
	renewAll := func() (slowest time.Duration) {
		for _, grant := range grants {
			renewal := proxy.Settle(t, grant.Renewal()).Want(t, http.StatusOK)
			slowest = max(slowest, renewal.Answered.Sub(renewal.Sent))
		}
		return slowest
	}
	t.Logf("beside %d waiters, the slowest renewal took %v", waiters, renewAll())
	require.Zero(t, c.refused.Load()+c.others.Load())

	// Both are silent for longer than nginx's first two tries, as in an election.
	require.NoError(t, first.Freeze())
	require.NoError(t, second.Freeze())
	renewal, release := proxy.Begin(t, grants[0].Renewal()), proxy.Begin(t, grants[holders-1].Release())
	time.Sleep(2500 * time.Millisecond)
	require.NoError(t, first.Thaw())
	require.NoError(t, second.Thaw())
	renewal().Want(t, http.StatusOK, http.StatusServiceUnavailable)
	release().Want(t, http.StatusNoContent, http.StatusServiceUnavailable)
	grants = grants[:holders-1]

	// A second nginx has no memory of those failures.
	proxy = harness.StartNginx(t, first.Addr(), second.Addr())
	require.NoError(t, first.Freeze())
	t.Logf("with a replica frozen, the slowest renewal took %v", renewAll())
	for _, grant := range grants[:4] {
		proxy.Settle(t, grant.Release()).Want(t, http.StatusNoContent, http.StatusGone)
	}
}

// It is serial, because nginx gives a POST little time, and this one takes much to read.
func TestNginxPassesTheLargestBulkRenewal(t *testing.T) {
	replica := start(t, harness.NewRoot())
	proxy := harness.StartNginx(t, replica.Addr(), replica.Addr())
	body := fmt.Sprintf(`{"leases":[{"name":"a","token":%d}]}`, proxy.OK(t, harness.Take("a")).Lease.Token)
	body += strings.Repeat(" ", 2<<20-len(body))
	answer := proxy.OK(t, harness.Request{Method: http.MethodPost, Target: "/locks", Body: body})
	require.Contains(t, string(answer.Body), `"status":200`)
}

func TestNginxPassesANameInHistoryUnchanged(t *testing.T) {
	t.Parallel()
	replica := start(t, harness.NewRoot())
	proxy := harness.StartNginx(t, replica.Addr(), replica.Addr())
	// Each would find another's holds, or none, if it were decoded twice or resolved.
	for _, name := range []string{"a/b", "a%2Fb", "a%252Fb", "a b/%41?#+é", "locks/%2e%2e/a"} {
		first := proxy.OK(t, harness.TakeBlocking(name))
		proxy.OK(t, failure(first))
		proxy.OK(t, clearing(first))
		second := proxy.OK(t, harness.TakeBlocking(name))

		newest := proxy.OK(t, harness.History(name).Query("limit", "1")).History
		oldest := proxy.OK(t, harness.History(name).Query("cursor", newest.NextCursor)).History
		holds := slices.Concat(newest.Holds, oldest.Holds)
		require.Len(t, holds, 2, name)
		require.Equal(t, []int64{second.Lease.Token, first.Lease.Token}, []int64{holds[0].Token, holds[1].Token}, name)
	}
	require.Equal(t, replica.Holds(t, "a/b"), proxy.OK(t, harness.Get("/history/a/b")).History.Holds)
}

func TestAPutThatNginxRepeatsIsNotRefusedByItsOwnGrant(t *testing.T) {
	t.Parallel()
	forward := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: start(t, harness.NewRoot()).Addr()})
	var cut atomic.Bool
	losesOneAnswer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPut && cut.CompareAndSwap(false, true) {
			forward.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		}
		forward.ServeHTTP(w, r)
	}))
	t.Cleanup(losesOneAnswer.Close)
	addr := losesOneAnswer.Listener.Addr().String()
	proxy := harness.StartNginx(t, addr, addr)
	require.True(t, proxy.OK(t, harness.Acquire("a", harness.Claim{TTL: harness.Long})).Lease.Replayed)
}
