// Package api_test checks the HTTP contract and its promises from outside, on
// one healthy three-server ensemble.
package api_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"testing"

	"example.com/zklock/tests/harness"
)

var (
	cluster harness.Cluster
	root    = harness.NewRoot()
	a, b    *harness.Replica // both on root, shared by all tests
)

func TestMain(m *testing.M) {
	os.Exit(harness.Main(harness.EnsembleSpec{Servers: 3}, func(shared harness.Cluster) (err error) {
		cluster = shared
		ctx, cancel := context.WithTimeout(context.Background(), harness.Patience)
		defer cancel()
		flags := []string{"--log-level", "debug"}
		spec := harness.ReplicaSpec{ZooKeeper: harness.Addrs(cluster), Root: root, Flags: flags}
		var started []*harness.Replica
		defer func() {
			for _, replica := range started {
				if err = errors.Join(err, replica.Close()); err != nil {
					fmt.Fprintln(os.Stderr, replica.Report())
				}
			}
		}()
		for range 2 {
			replica, err := harness.StartReplica(ctx, cluster.Backend, spec)
			if err != nil {
				return err
			}
			started = append(started, replica)
		}
		a, b = started[0], started[1]
		if err := errors.Join(a.WaitReady(ctx), b.WaitReady(ctx)); err != nil {
			return err
		}
		return harness.Run(m)
	}))
}

// begin makes a test parallel, and gives it a lock name of its own, which is
// new on each repeat with -count.
func begin(t *testing.T) string {
	t.Parallel()
	return t.Name() + "-" + harness.NewKey()[:6]
}

// either alternates between the replicas.
func either(i int) *harness.Replica { return []*harness.Replica{a, b}[i%2] }

// race sends n copies of a request at once, half of them to each replica.
func race(t *testing.T, n int, request harness.Request) []harness.Answer {
	t.Helper()
	var pending []func() harness.Answer
	for i := range n {
		pending = append(pending, either(i).Begin(t, request))
	}
	var answers []harness.Answer
	for _, await := range pending {
		answers = append(answers, await())
	}
	return answers
}
