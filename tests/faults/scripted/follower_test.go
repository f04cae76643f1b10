package scripted_test

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"example.com/zklock/tests/harness"
)

// A follower reports its clients' activity to the leader only later. A renewal
// that counted on that report would be lost with the follower.
func TestARenewalThroughAFollowerThatThenFreezesLastsItsFullTTL(t *testing.T) {
	leader, followers := disrupt(t)
	root := harness.NewRoot()
	holder, rival := cluster.Replica(t, root, server(followers[0]).Addr()), cluster.Replica(t, root, server(leader).Addr())

	_, renewal := harness.Extend(t, holder.Caller, holder.Caller, "x", harness.Answer.Renewal)
	freeze(t, followers[0])
	rival.Outwait(t, renewal)
}

// The leader last heard of the first grant's session when that was made. If the
// second grant used it too, its lease would count from then.
func TestAGrantThroughAFollowerThatThenFreezesLastsItsFullTTL(t *testing.T) {
	leader, followers := disrupt(t)
	root := harness.NewRoot()
	holder, rival := cluster.Replica(t, root, server(followers[0]).Addr()), cluster.Replica(t, root, server(leader).Addr())

	claim := harness.Claim{TTL: 5 * time.Second}
	first := holder.OK(t, harness.Acquire("first", claim))
	time.Sleep(time.Until(first.Sent.Add(2 * time.Second)))
	second := holder.OK(t, harness.Acquire("second", claim))
	freeze(t, followers[0])
	rival.Outwait(t, second)
}

func TestAReplicaOnALaggingFollowerGivesNoStaleAnswer(t *testing.T) {
	leader, followers := disrupt(t)
	follower, root := followers[0], harness.NewRoot()
	current, lagging := cluster.Replica(t, root, server(leader).Addr()), cluster.Replica(t, root, server(follower).Addr())
	view := cluster.Tree(t, server(follower).Addr())

	// The cases take turns, since one request's barrier would hold up the
	// others' reads and hide their faults.
	for _, c := range []struct {
		name        string
		missRelease bool // the follower misses the release, or else the grant
		revoked     bool // before the release
		request     func(grant harness.Answer) harness.Request
		right       func(grant, answer harness.Answer) bool
	}{
		{"acquire after a release", true, false,
			func(g harness.Answer) harness.Request { return harness.Take(g.Lease.Name) },
			func(_, a harness.Answer) bool { return a.Status == http.StatusOK }},
		{"inspect after a release", true, false, inspection,
			func(_, a harness.Answer) bool { return a.State.Free() }},
		{"renew after a release", true, false, harness.Answer.Renewal,
			func(_, a harness.Answer) bool { return a.Status == http.StatusGone }},
		{"renew after a revoked lease's release", true, true, harness.Answer.Renewal,
			func(_, a harness.Answer) bool { return a.Status == http.StatusGone && !a.Problem.Revoked }},
		{"inspect after a grant", false, false, inspection,
			func(g, a harness.Answer) bool { return a.State.HeldBy(g.Lease.Token) }},
		{"renew after a grant", false, false, harness.Answer.Renewal,
			func(_, a harness.Answer) bool { return a.Status == http.StatusOK }},
		{"release after a grant", false, false, harness.Answer.Release,
			func(_, a harness.Answer) bool { return a.Status == http.StatusNoContent }},
	} {
		t.Run(c.name, func(t *testing.T) {
			defer func() { harness.Must(t, cluster.Heal()) }()
			var grant harness.Answer
			if c.missRelease {
				grant = current.OK(t, harness.Take(c.name))
				if c.revoked {
					current.Send(t, harness.Revoke(c.name, grant.Lease.Token)).Want(t, http.StatusAccepted)
				}
				lagging.WantHeld(t, grant.Lease)
				harness.Must(t, cluster.Lag(follower))
				current.OK(t, grant.Release())
			} else {
				lagging.WantFree(t, c.name)
				harness.Must(t, cluster.Lag(follower))
				grant = current.OK(t, harness.Take(c.name))
			}
			nodes, err := view.LocalLocks(root)
			harness.Must(t, err)
			if slices.ContainsFunc(nodes, func(z harness.Znode) bool {
				return z.IsHolder() && z.Created == grant.Lease.Token
			}) != c.missRelease {
				t.Fatal("the follower is not lagging, so this test would show nothing")
			}

			backlog := harness.BacklogOf(t, server(follower))
			request := lagging.Dispatch(t, c.request(grant))
			backlog.AwaitGrowth(t, request)
			harness.Must(t, cluster.Heal())
			if answer := request.Await(t); answer.Status != http.StatusServiceUnavailable && !c.right(grant, answer) {
				t.Errorf("stale answer: %v", answer)
			}
		})
	}
}

func inspection(grant harness.Answer) harness.Request { return harness.Inspect(grant.Lease.Name) }
