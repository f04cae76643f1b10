// Package compat_test checks an upgrade from earlier releases, which it builds from
// git's history: what they stored opens whole, their replicas can be replaced under
// load, and their command line and Go client work on. In these tests "current" is the
// build under test. The other clients are in tests/clients/packages.
package compat_test

import (
	"os"
	"testing"

	"example.com/zklock/tests/harness"
)

var cluster harness.Cluster

func TestMain(m *testing.M) {
	os.Exit(harness.Main(harness.EnsembleSpec{Servers: 3}, func(shared harness.Cluster) error {
		cluster = shared
		return harness.Run(m)
	}))
}

// upgraded starts a current replica on a tree that a release made. An upgrade takes no init.
func upgraded(t *testing.T, root string, flags ...string) *harness.Replica {
	t.Helper()
	return ready(t, cluster.Launch(t, harness.ReplicaSpec{Root: root, Flags: append(flags, "--init=false")}))
}

func ready(t *testing.T, replica *harness.Replica) *harness.Replica {
	t.Helper()
	harness.Must(t, replica.WaitReady(harness.Context(t)))
	return replica
}
