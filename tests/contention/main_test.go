// Package contention_test puts the store in situations that are hard for it:
// crowds, races, strangers in the tree, and a replica that is half cut off.
//
// Costs are judged by ZooKeeper's own counts of reads and writes, never by the
// clock; tests/scale times the same situations at full size. A test that makes
// load or counts writes is serial, and Go runs the parallel tests after those.
package contention_test

import (
	"fmt"
	"os"
	"testing"
	"time"

	"example.com/zklock/tests/harness"
)

var cluster harness.Cluster

func TestMain(m *testing.M) {
	// ZooKeeper reaps nothing here, so a container that goes was deleted by a replica.
	if err := harness.ReapContainersEvery(time.Hour); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(harness.Main(harness.EnsembleSpec{Servers: 3}, func(shared harness.Cluster) error {
		cluster = shared
		return harness.Run(m)
	}))
}
