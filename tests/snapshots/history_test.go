package snapshots_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/zklock/internal/ensemble"
	"example.com/zklock/tests/harness"
)

func TestAReplayHidesNoEntryAndOpensNoBlockedLock(t *testing.T) {
	t.Parallel()
	zk := harness.StartServers(t, ensemble.Config{Servers: 1})
	names := []string{"held", "ended", "may block", "blocked", "cleared", "finished"}

	// This replica's trims delete the archives, which the next holds make again.
	forgetful := replicas.Launch(t, harness.ReplicaSpec{Root: root, ZooKeeper: zk.Addrs(), Flags: []string{"--history-age", "1s"}})
	require.NoError(t, forgetful.WaitReady(harness.Context(t)))
	for _, name := range names {
		forgetful.OK(t, forgetful.OK(t, harness.Acquire(name, harness.Claim{TTL: time.Hour, History: true})).Release())
	}
	replicas.Tree(t, zk.Addrs()...).AwaitNoArchive(t, root)
	require.NoError(t, forgetful.Kill())

	s := &scene{Replica: replicas.Replica(t, root, zk.Addrs()...), t: t}
	tokens := map[string]int64{"held": s.take("held", harness.Claim{History: true}).Lease.Token}
	for _, name := range names[1:] {
		tokens[name] = s.take(name, harness.Claim{BlockOn: "failure"}).Lease.Token
	}
	for _, request := range []harness.Request{
		harness.Release("ended", tokens["ended"]), harness.Fail("blocked", tokens["blocked"]),
		harness.Fail("cleared", tokens["cleared"]), harness.Clear("cleared", tokens["cleared"]), harness.Finish("finished", tokens["finished"], time.Hour),
	} {
		s.OK(t, request)
	}
	look := func() (holds [][]harness.Hold, states []harness.State) {
		for _, name := range names {
			holds = append(holds, s.Holds(t, name))
			require.Len(t, holds[len(holds)-1], 1, "the history of %q", name)
			states = append(states, s.Settle(t, harness.Inspect(name)).State)
		}
		return holds, states
	}
	holds, states := look()

	replayEverything(t, zk)
	rival := s.Settle(t, harness.Acquire("blocked", harness.Claim{Key: harness.NewKey()}))
	require.Equal(t, "blocked", rival.Problem.Code, "the replay opened a blocked lock")
	holdsAfter, statesAfter := look()
	require.Equal(t, holds, holdsAfter)
	require.Equal(t, states[3].BlockedBy, statesAfter[3].BlockedBy)
	require.True(t, statesAfter[5].Holders[0].Finished)
	s.Settle(t, harness.Fail("may block", tokens["may block"]).With("Idempotency-Key", "k")).Want(t, http.StatusNoContent)
	s.AwaitBlock(t, "may block")
}
