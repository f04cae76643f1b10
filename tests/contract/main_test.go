// Package contract_test holds the service to its API, on a healthy ensemble of
// three servers. Tests run side by side, on names of their own.
package contract_test

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	h "example.com/zklock/tests/harness"
)

// long is a lease that no test outlasts, however slow the machine.
const long = 10 * time.Minute

var (
	cluster h.Cluster
	root    = h.NewRoot()
	a, b    *h.Replica
)

func TestMain(m *testing.M) {
	os.Exit(h.Main(h.EnsembleSpec{Servers: 3}, func(shared h.Cluster) (err error) {
		cluster = shared
		ctx, cancel := context.WithTimeout(context.Background(), h.Patience)
		defer cancel()
		for _, r := range []**h.Replica{&a, &b} {
			if *r, err = h.StartReplica(ctx, cluster.Backend, h.ReplicaSpec{ZooKeeper: h.Addrs(cluster), Root: root}); err != nil {
				return err
			}
			defer func() { err = errors.Join(err, (*r).Close()) }()
		}
		if err := errors.Join(a.WaitReady(ctx), b.WaitReady(ctx)); err != nil {
			return err
		}
		return h.Run(m)
	}))
}

// begin makes the test parallel, and returns a lock name of its own.
func begin(t *testing.T) string {
	t.Parallel()
	return strings.ReplaceAll(t.Name(), "/", "-") + "-" + h.NewKey()[:6]
}

// either alternates between the replicas.
func either(i int) *h.Replica { return []*h.Replica{a, b}[i%2] }
