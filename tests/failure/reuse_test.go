package failure_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

// The leader last heard of the session when its earlier holder was released. If
// the new grant merely went through the follower, its lease would count from then.
func TestASessionReusedThroughAFollowerThatThenFreezesLastsItsFullTTL(t *testing.T) {
	leader, followers := disrupt(t)
	root, tree := harness.NewRoot(), cluster.Tree(t, server(leader).Addr())
	holder, rival := cluster.Replica(t, root, server(followers[0]).Addr()), cluster.Replica(t, root, server(leader).Addr())

	request := harness.Acquire("x", harness.Claim{TTL: 6 * time.Second})
	for range 5 { // on a slow machine the session may go stale first
		first := holder.OK(t, request)
		session := tree.Holders(t, root)[0].Session
		holder.OK(t, first.Release())
		time.Sleep(time.Until(first.Sent.Add(2 * time.Second)))
		second := holder.OK(t, request)
		harness.Must(t, server(followers[0]).Freeze())
		reused := tree.Holders(t, root)[0].Session == session
		func() {
			defer func() { harness.Must(t, server(followers[0]).Thaw()) }()
			rival.OK(t, rival.Outwait(t, second).Release())
		}()
		if reused {
			return
		}
		harness.Must(t, holder.WaitReady(harness.Context(t)))
	}
	t.Fatal("the session was never reused")
}

func TestASessionIsNotReusedAfterAnUnknownOutcome(t *testing.T) {
	r := newRig(t)
	request := harness.Acquire("x", harness.Claim{TTL: time.Minute})
	first := r.loseReply(t, createsHolder, request).Want(t, http.StatusOK)
	session := r.tree.Holders(t, r.root)[0].Session
	r.tapped.OK(t, first.Release())
	r.tapped.OK(t, request)
	require.NotEqual(t, session, r.tree.Holders(t, r.root)[0].Session)
}
