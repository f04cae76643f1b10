package harness

import (
	"context"
	"crypto/rand"
	"errors"
	"flag"
	"fmt"
	"os"
	"testing"
	"time"
)

// Cluster is an ensemble, and the back end that can put replicas on it.
type Cluster struct {
	Ensemble
	Backend Backend
}

// Main is the body of a TestMain: it starts an ensemble, calls run, which
// should run the tests, and stops the ensemble. It returns the exit status.
func Main(spec EnsembleSpec, run func(shared Cluster) error) int {
	// These tests mostly wait for leases to end, so one to a core is too few.
	// The command line is parsed later, and still has the last word.
	err := flag.Set("test.parallel", "12")
	if err == nil {
		err = withCluster(spec, run)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return 0
}

// Run runs the tests, and turns their failure into an error for Main.
func Run(m *testing.M) error {
	if m.Run() != 0 {
		return errors.New("some tests failed")
	}
	return nil
}

func withCluster(spec EnsembleSpec, run func(Cluster) error) (err error) {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Minute) // a cold build is slow
	defer cancel()
	backend, err := NewBackend(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, backend.Close()) }()

	starting, cancel := context.WithTimeout(ctx, 2*Patience)
	defer cancel()
	ensemble, err := backend.StartEnsemble(starting, spec)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, ensemble.Stop()) }()
	return run(Cluster{Ensemble: ensemble, Backend: backend})
}

// NewRoot makes up a --zk-root that nothing else uses.
func NewRoot() string { return "/zklock-" + rand.Text()[:10] }

// NewKey makes up an Idempotency-Key.
func NewKey() string { return rand.Text() }

// Another starts a second ensemble on the same back end, for one test.
func (c Cluster) Another(t testing.TB, spec EnsembleSpec) Cluster {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*Patience)
	defer cancel()
	ensemble, err := c.Backend.StartEnsemble(ctx, spec)
	Must(t, err)
	t.Cleanup(func() { Must(t, ensemble.Stop()) })
	return Cluster{Ensemble: ensemble, Backend: c.Backend}
}

// Launch starts a replica for one test, and does not wait for it. With no
// ZooKeeper addresses in the spec, it gets all of the cluster's.
func (c Cluster) Launch(t testing.TB, spec ReplicaSpec) *Replica {
	t.Helper()
	Must(t, dependOnProduct())
	if spec.ZooKeeper == nil {
		spec.ZooKeeper = Addrs(c)
	}
	replica, err := StartReplica(Context(t), c.Backend, spec)
	Must(t, err)
	t.Cleanup(func() {
		if err := replica.Close(); err != nil {
			t.Error(err)
		}
		if t.Failed() {
			t.Log(replica.Report())
		}
	})
	return replica
}

// Replica starts a replica for one test, on the given ZooKeeper addresses or
// else on all of the cluster's, and waits until it is ready.
func (c Cluster) Replica(t testing.TB, root string, zooKeeper ...string) *Replica {
	t.Helper()
	return c.Ready(t, ReplicaSpec{Root: root, ZooKeeper: zooKeeper})
}

// Ready is Launch, but waits until the replica is ready.
func (c Cluster) Ready(t testing.TB, spec ReplicaSpec) *Replica {
	t.Helper()
	replica := c.Launch(t, spec)
	Must(t, replica.WaitReady(Context(t)))
	return replica
}

// Wiretap taps all of the cluster's servers for one test.
func (c Cluster) Wiretap(t testing.TB) *Wiretap {
	t.Helper()
	tap, err := NewWiretap(Addrs(c))
	Must(t, err)
	t.Cleanup(tap.Close)
	return tap
}

// Tree opens a view for one test, on the given servers or else on all.
func (c Cluster) Tree(t testing.TB, servers ...string) *Tree {
	t.Helper()
	if servers == nil {
		servers = Addrs(c)
	}
	tree, err := OpenTree(Context(t), servers)
	Must(t, err)
	t.Cleanup(tree.Close)
	return tree
}

// Roles waits until every server serves, and says which of them does what.
func (c Cluster) Roles(t testing.TB) (leader int, followers []int) {
	t.Helper()
	Must(t, c.WaitReady(Context(t)))
	leader, err := c.Leader(Context(t))
	Must(t, err)
	for i := range c.Servers() {
		if i != leader {
			followers = append(followers, i)
		}
	}
	return leader, followers
}

// Stop ends a replica as an operator would, and fails the test unless it exits with 0.
// The race detector changes that status if it has found anything.
func (r *Replica) Stop(t testing.TB) {
	t.Helper()
	Must(t, r.Terminate())
	if status := r.ExitStatus(t); status != 0 {
		t.Fatalf("after SIGTERM the replica exited with %d", status)
	}
}

// ExitStatus waits for the replica to end.
func (r *Replica) ExitStatus(t testing.TB) int {
	t.Helper()
	status, err := r.Wait(Context(t))
	Must(t, err)
	return status
}
