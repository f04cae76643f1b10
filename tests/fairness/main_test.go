// Package fairness_test checks that every caller gets its turn, however far its
// replica is from ZooKeeper and however busy the other callers are.
//
// Most tests are races: callers on a replica beside ZooKeeper change a lock without
// pause, while one caller on a far replica needs an answer about it. The tests judge
// answers and counts, never the clock; make bench has the speeds. A test with a large
// crowd is serial, and Go runs the races after those.
package fairness_test

import (
	"cmp"
	"flag"
	"os"
	"testing"
	"time"

	"example.com/zklock/tests/harness"
)

const (
	// long is a TTL that no test outlasts.
	long = 10 * time.Minute
	// wait is far beyond what the promise of progress allows a far waiter.
	wait = 15 * time.Second
	// racesAtOnce leaves each race enough of two cores to keep its near replica busy.
	racesAtOnce = "4"
)

// The delays of links to ZooKeeper, each way.
const (
	nextDoor = 6 * time.Millisecond
	inland   = 20 * time.Millisecond
	overseas = 90 * time.Millisecond
)

var cluster harness.Cluster

func TestMain(m *testing.M) {
	os.Exit(harness.Main(harness.EnsembleSpec{Servers: 1}, func(shared harness.Cluster) error {
		cluster = shared
		if err := flag.Set("test.parallel", racesAtOnce); err != nil {
			return err
		}
		return harness.Run(m)
	}))
}

// farReplica is a replica behind a delayed link.
type farReplica struct {
	*harness.Replica
	link *harness.Wiretap
}

func replicaAt(t *testing.T, root string, oneWay time.Duration) farReplica {
	t.Helper()
	link := cluster.Wiretap(t)
	replica := cluster.Replica(t, root, link.Addrs()...)
	link.Delay(oneWay) // Only now, since the start is not under test.
	return farReplica{Replica: replica, link: link}
}

// race runs a test at each distance, on two replicas of a new tree.
func race(t *testing.T, test func(t *testing.T, near *harness.Replica, far farReplica)) {
	t.Parallel()
	for _, oneWay := range []time.Duration{overseas, inland} {
		t.Run(oneWay.String(), func(t *testing.T) {
			t.Parallel()
			root := harness.NewRoot()
			test(t, cluster.Replica(t, root), replicaAt(t, root, oneWay))
		})
	}
}

// acquire asks with a new key, and for the long TTL unless the claim has one.
func acquire(name string, claim harness.Claim) harness.Request {
	claim.TTL = cmp.Or(claim.TTL, long)
	claim.Key = harness.NewKey()
	return harness.Acquire(name, claim)
}

// shared is a waiting claim to a semaphore, or with a limit of 0 a plain reader's.
func shared(limit int) harness.Claim {
	return harness.Claim{Mode: "shared", MaxHolders: limit, Wait: wait}
}

func withoutWait(claim harness.Claim) harness.Claim {
	claim.Wait = 0
	return claim
}
