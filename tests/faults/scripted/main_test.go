// Package scripted_test breaks replicas, servers and the links between them at
// chosen moments, and checks that the promises still hold.
//
// A test that harms the shared ensemble is serial, and calls disrupt. Go runs
// the parallel tests after those, so they find the ensemble whole.
package scripted_test

import (
	"net/http"
	"os"
	"testing"

	"example.com/zklock/tests/harness"
)

var cluster harness.Cluster

func TestMain(m *testing.M) {
	// A syncLimit of 4 s leaves time to question a follower while it lags.
	spec := harness.EnsembleSpec{Servers: 3, Partitionable: true, Settings: map[string]string{"syncLimit": "20"}}
	os.Exit(harness.Main(spec, func(shared harness.Cluster) error {
		cluster = shared
		return harness.Run(m)
	}))
}

// disrupt says who leads the shared ensemble, and has it healed after the test.
func disrupt(t *testing.T) (leader int, followers []int) {
	t.Helper()
	t.Cleanup(func() {
		harness.Must(t, cluster.Heal())
		harness.Must(t, cluster.WaitReady(harness.Context(t)))
	})
	return cluster.Roles(t)
}

func server(i int) harness.Node { return cluster.Servers()[i] }

// kill stops a server of the shared ensemble until the test ends.
func kill(t *testing.T, i int) {
	t.Helper()
	harness.Must(t, server(i).Kill())
	t.Cleanup(func() { harness.Must(t, server(i).Start()) })
}

// freeze suspends a server of the shared ensemble until the test ends.
func freeze(t *testing.T, i int) {
	t.Helper()
	harness.Must(t, server(i).Freeze())
	t.Cleanup(func() { harness.Must(t, server(i).Thaw()) })
}

// release frees a lock in troubled times, when a first attempt may work and
// still be answered 503.
func release(t *testing.T, replica *harness.Replica, grant harness.Answer) {
	t.Helper()
	if replica.Send(t, grant.Release()).Want(t, http.StatusNoContent, http.StatusServiceUnavailable).Status != http.StatusNoContent {
		replica.Settle(t, grant.Release()).Want(t, http.StatusNoContent, http.StatusGone)
	}
	replica.WantFree(t, grant.Lease.Name)
}

// cycle takes a lock through every route, and allows no 503.
func cycle(t *testing.T, first, second *harness.Replica, name string) {
	t.Helper()
	grant := first.OK(t, harness.Take(name))
	second.Send(t, harness.Take(name)).WantProblem(t, http.StatusConflict, "held")
	second.OK(t, grant.Renewal())
	if answer := first.OK(t, harness.Inspect(name)); !answer.State.HeldBy(grant.Lease.Token) {
		t.Fatalf("%v; want it held by %d", answer, grant.Lease.Token)
	}
	second.OK(t, grant.Release())
}
