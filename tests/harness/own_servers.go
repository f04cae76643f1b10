package harness

import (
	"context"
	"testing"
	"time"

	"example.com/zklock/internal/ensemble"
)

// MainWithOwnServers is the TestMain of a suite whose tests each call StartServers.
// It gives replicas a local Backend, and no ensemble.
func MainWithOwnServers(m *testing.M, replicas *Cluster) {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Minute) // a cold build is slow
	defer cancel()
	backend, err := NewLocal(ctx)
	if err != nil {
		panic(err)
	}
	defer backend.Close()
	replicas.Backend = backend
	m.Run()
}

// MainWithoutReplicas is the body of the TestMain of a part of the store. It gives shared
// one server, builds nothing, and returns the exit status.
func MainWithoutReplicas(m *testing.M, shared *Cluster) int {
	ctx, cancel := context.WithTimeout(context.Background(), 2*Patience)
	defer cancel()
	backend, err := newLocalWithoutBinary()
	if err != nil {
		panic(err)
	}
	defer backend.Close()
	shared.Ensemble, err = backend.StartEnsemble(ctx, EnsembleSpec{Servers: 1})
	if err != nil {
		panic(err)
	}
	defer func() { _ = shared.Stop() }()
	return m.Run()
}

// StartServers runs ZooKeeper until the test ends: the usual one, unless config has an Install.
func StartServers(t *testing.T, config ensemble.Config) *ensemble.Ensemble {
	t.Helper()
	var err error
	if config.Install.Home == "" {
		config.Install, err = ensemble.Find("")
		Must(t, err)
	}
	config.Dir = t.TempDir()
	zk, err := ensemble.Start(Context(t), config)
	Must(t, err)
	t.Cleanup(zk.Stop)
	return zk
}
