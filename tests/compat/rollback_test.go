package compat_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

// The way back is to stop the current replicas and start released ones.
func TestReleasedReplicasTakeOverOnceCurrentLeasesHaveEnded(t *testing.T) {
	t.Parallel()
	root := harness.NewRoot()
	released := startReleased(t, root)
	inherited := released.OK(t, acquire("inherited"))
	stop(t, released)

	current := startCurrent(t, root)
	current.OK(t, inherited.Renewal())
	finished := current.OK(t, acquire("finished"))
	current.OK(t, finished.Release())
	// This lease comes through the queue, and so leaves the queue's container behind.
	ahead := current.OK(t, acquire("running"))
	await := current.Begin(t, harness.Acquire("running", harness.Claim{TTL: 12 * time.Second, Wait: long}))
	current.AwaitWaiters(t, "running", 1)
	current.OK(t, ahead.Release())
	running := current.OK(t, await().Want(t, http.StatusOK).Renewal())
	stop(t, current)

	harness.Must(t, released.Start())
	ready(t, released)
	for _, request := range []harness.Request{acquire("running"), harness.Inspect("running"), running.Renewal()} {
		// A 410 or a free lock would be a lie, and a grant would be a second one.
		if answer := released.Send(t, request); answer.Answered.Before(running.Deadline()) {
			answer.WantProblem(t, http.StatusServiceUnavailable, "unavailable")
		} else if answer.Status == http.StatusOK && request.Method == http.MethodPut {
			released.OK(t, answer.Release())
		}
	}
	released.OK(t, inherited.Renewal())
	require.Greater(t, released.OK(t, acquire("finished")).Lease.Token, finished.Lease.Token)

	successor := released.Outwait(t, running)
	released.OK(t, successor.Renewal())
	require.Len(t, released.ListAll(t, "", 0), 3)
}
