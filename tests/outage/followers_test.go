package outage_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	h "example.com/zklock/tests/harness"
)

// patient is an ensemble whose followers report to the leader only once a
// second, and go on serving for a minute without it.
func patient(t *testing.T) h.Cluster {
	return cluster.Another(t, h.EnsembleSpec{
		Servers: 3, Partitionable: true, Settings: map[string]string{"tickTime": "2000", "syncLimit": "30"},
	})
}

func TestARenewalThroughAFollowerThatFreezesLastsItsFullTTL(t *testing.T) {
	t.Parallel()
	c, root := patient(t), h.NewRoot()
	leader, followers := c.Roles(t)
	through := c.Replica(t, root, h.Addrs(c)[followers[0]])
	rival := c.Replica(t, root, h.Addrs(c)[leader])

	// The leader may round an expiry up by a tick, so the renewal comes more
	// than a tick after the grant.
	const ttl = 10 * time.Second
	grant := take(t, through, "x", ttl)
	time.Sleep(4 * time.Second)
	renewal := through.OK(t, grant.Renewal())
	h.Must(t, c.Isolate(followers[0]))
	freeze(t, c, followers[0])
	require.True(t, renewal.Answered.Before(grant.Deadline()))
	rival.Outwait(t, renewal)
}

func TestALaggingFollowerGivesNoStaleAnswer(t *testing.T) {
	t.Parallel()
	c, root := patient(t), h.NewRoot()
	leader, followers := c.Roles(t)
	behind := h.Addrs(c)[followers[0]]
	lagging, current := c.Replica(t, root, behind), c.Replica(t, root, h.Addrs(c)[leader])
	view := c.Tree(t, behind)
	released := take(t, current, "released", long)
	lagging.WantHeld(t, released.Lease)

	h.Must(t, c.Lag(followers[0]))
	current.OK(t, released.Release())
	renewed, ended := take(t, current, "renewed", long), take(t, current, "ended", long)
	stale, err := view.LocalLocks(root)
	require.NoError(t, err)
	require.Len(t, stale, 2, "the follower should still have only the released lock")

	renewal, release := lagging.Begin(t, renewed.Renewal()), lagging.Begin(t, ended.Release())
	grant, state := lagging.Begin(t, released.Request), lagging.Begin(t, h.Inspect("renewed"))
	time.Sleep(time.Second) // for a wrong answer to get out
	h.Must(t, c.Heal())
	renewal().Want(t, http.StatusOK, http.StatusServiceUnavailable)
	release().Want(t, http.StatusNoContent, http.StatusServiceUnavailable)
	require.NotEqual(t, released.Lease.Token, grant().Want(t, http.StatusOK, http.StatusServiceUnavailable).Lease.Token)
	if answer := state(); answer.Status != http.StatusServiceUnavailable {
		require.True(t, answer.State.HeldBy(renewed.Lease.Token), answer)
	}
}

func TestADeposedLeaderConfirmsNothing(t *testing.T) {
	leader, followers := cluster.Roles(t)
	root := h.NewRoot()
	deposed := cluster.Launch(t, h.ReplicaSpec{
		Root: root, ZooKeeper: h.Addrs(cluster)[leader : leader+1], Flags: []string{"--request-timeout", "1s"},
	})
	majority := cluster.Replica(t, root, h.Addrs(cluster)[followers[0]], h.Addrs(cluster)[followers[1]])
	h.Must(t, deposed.WaitReady(h.Context(t)))
	grant := take(t, deposed, "x", 30*time.Second)

	breakServer(t, func() error { return cluster.Isolate(leader) }, cluster.Heal)
	var answers []func() h.Answer
	for _, request := range []h.Request{grant.Renewal(), h.Inspect("x"), h.Acquire("y", h.Claim{}), h.Renew("x", 1), h.Get("/readyz")} {
		answers = append(answers, deposed.Begin(t, request))
	}
	for _, await := range answers {
		await().WantProblem(t, http.StatusServiceUnavailable, "unavailable")
	}
	majority.Settle(t, grant.Renewal()).Want(t, http.StatusOK)
}
