package zookeeper_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"
	"github.com/stretchr/testify/require"

	"example.com/zklock/internal/ensemble"
	"example.com/zklock/tests/harness"
)

// newQuota makes the nodes that the setquota command would, and returns a
// function that sets one of the limits.
func newQuota(t *testing.T, server, root string) (set func(limit string, value int)) {
	conn, _, err := zk.Connect([]string{server}, 30*time.Second, zk.WithLogInfo(false))
	require.NoError(t, err)
	t.Cleanup(conn.Close)
	const unlimited = "count=-1,bytes=-1"
	dir := "/zookeeper/quota" + root
	for _, node := range [][2]string{{dir, ""}, {dir + "/zookeeper_limits", unlimited}, {dir + "/zookeeper_stats", "count=0,bytes=0"}} {
		_, err := conn.Create(node[0], []byte(node[1]), 0, zk.WorldACL(zk.PermAll))
		require.NoError(t, err)
	}
	return func(limit string, value int) {
		_, err := conn.Set(dir+"/zookeeper_limits", fmt.Appendf(nil, "%s=;%s=%d", unlimited, limit, value), -1)
		require.NoError(t, err)
	}
}

func TestAHardQuota(t *testing.T) {
	server := harness.StartServers(t, ensemble.Config{Servers: 1, Settings: map[string]string{"enforceQuota": "true"}}).Addrs()[0]
	for _, limit := range []string{"countHardLimit", "byteHardLimit"} {
		t.Run(limit, func(t *testing.T) {
			root := harness.NewRoot()
			r := launchPatient(t, root, server)
			held, awaited := r.OK(t, harness.Take("held")), r.OK(t, harness.Take("awaited"))
			waiter := r.Begin(t, waitFor("awaited"))
			r.AwaitWaiters(t, "awaited", 1)

			setQuota := newQuota(t, server, root)
			setQuota(limit, 1)
			// A renewal makes a new node, so it needs room too.
			wantRefusal(t, r, "enforceQuota", harness.Take("new"), waitFor("held"), held.Renewal(), harness.Get("/readyz"))
			r.WantHeld(t, held.Lease)
			r.Send(t, harness.Take("held")).Want(t, http.StatusConflict, http.StatusServiceUnavailable)

			r.OK(t, awaited.Release())
			require.Contains(t, waiter().Want(t, http.StatusServiceUnavailable).Problem.Detail, "enforceQuota")
			require.Zero(t, r.WantFree(t, "awaited").WaiterCount)

			setQuota(limit, 1<<20)
			for _, request := range []harness.Request{harness.Get("/readyz"), harness.Take("new"), held.Renewal(), held.Release()} {
				r.OK(t, request)
			}
		})
	}
}
