// Package compat_test runs the build under test beside the last release that
// wrote storage format 1, which it builds from git's history. In these tests
// "released" is that build, and "current" is the one under test.
package compat_test

import (
	"errors"
	"fmt"
	"os"
	"testing"
	"time"

	"example.com/zklock/tests/harness"
)

// long is a TTL that no test outlasts.
const long = 10 * time.Minute

var (
	cluster  harness.Cluster
	local    *harness.Local
	checkout harness.Checkout
)

func TestMain(m *testing.M) {
	// A released replica refuses a lock until its empty queue has been reaped.
	if err := harness.ReapContainersEvery(time.Second); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(harness.Main(harness.EnsembleSpec{Servers: 3}, func(shared harness.Cluster) (err error) {
		cluster = shared
		if local, _ = shared.Backend.(*harness.Local); local == nil {
			return errors.New("the released binary runs only as a local process, so unset " + harness.BackendVariable)
		}
		if checkout, err = local.Released(); err != nil {
			return err
		}
		return harness.Run(m)
	}))
}

func startReleased(t *testing.T, root string, flags ...string) *harness.Replica {
	t.Helper()
	return ready(t, cluster.Launch(t, harness.ReplicaSpec{Root: root, Flags: flags, Released: true}))
}

func startCurrent(t *testing.T, root string, flags ...string) *harness.Replica {
	t.Helper()
	return ready(t, cluster.Launch(t, harness.ReplicaSpec{Root: root, Flags: flags}))
}

func ready(t *testing.T, replica *harness.Replica) *harness.Replica {
	t.Helper()
	harness.Must(t, replica.WaitReady(harness.Context(t)))
	return replica
}

// stop ends a replica as an operator would, and waits for it.
func stop(t *testing.T, replica *harness.Replica) {
	t.Helper()
	harness.Must(t, replica.Terminate())
	if status, err := replica.Wait(harness.Context(t)); err != nil || status != 0 {
		t.Fatalf("after SIGTERM: exit status %d, error %v", status, err)
	}
}

// acquire asks for a lock for longer than any test runs, in a way that is safe
// to repeat.
func acquire(name string) harness.Request {
	return harness.Acquire(name, harness.Claim{TTL: long, Key: harness.NewKey()})
}

// waitFor is acquire for a caller who queues for as long as it takes.
func waitFor(name, owner string) harness.Request {
	return harness.Acquire(name, harness.Claim{TTL: long, Wait: long, Owner: owner})
}
