package harness

import (
	"context"
	"errors"
	"fmt"
	"os"

	"example.com/zklock/internal/ensemble"
)

// Local is the Backend that runs everything as child processes on loopback.
type Local struct {
	dir     string
	binary  string
	install ensemble.Install
}

// NewLocal finds ZooKeeper and builds zklock. One is enough for a process.
func NewLocal(ctx context.Context) (*Local, error) {
	l, err := newLocalWithoutBinary()
	if err != nil {
		return nil, err
	}
	if l.binary, err = buildBinary(ctx, l.dir); err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}

func newLocalWithoutBinary() (*Local, error) {
	install, err := ensemble.Find("")
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "zklock-harness-")
	if err != nil {
		return nil, err
	}
	return &Local{dir: dir, install: install}, nil
}

// Binary is the path of the zklock under test.
func (l *Local) Binary() string { return l.binary }

// Close removes the binary, the logs and the servers' data.
func (l *Local) Close() error { return os.RemoveAll(l.dir) }

// StartEnsemble implements Backend.
func (l *Local) StartEnsemble(ctx context.Context, spec EnsembleSpec) (Ensemble, error) {
	dir, err := os.MkdirTemp(l.dir, "ensemble-")
	if err != nil {
		return nil, err
	}
	config := ensemble.Config{Install: l.install, Dir: dir, Servers: spec.Servers, Stock: spec.Stock, Settings: spec.Settings}
	e := &localEnsemble{}
	if spec.Partitionable {
		if e.peers, err = newPeerNetwork(spec.Servers); err != nil {
			return nil, err
		}
		config.Ports, config.PeerPorts = e.peers.ports, e.peers.route
	}
	if e.inner, err = ensemble.Start(ctx, config); err != nil {
		e.peers.close()
		return nil, fmt.Errorf("starting ZooKeeper: %w", err)
	}
	return e, nil
}

type localEnsemble struct {
	inner *ensemble.Ensemble
	peers *peerNetwork // nil unless Partitionable
}

type localServer struct{ *ensemble.Server }

func (s localServer) Kill() error {
	s.Server.Kill()
	return nil
}

var errNotPartitionable = errors.New("the servers talk directly; start the ensemble with Partitionable")

func (e *localEnsemble) Servers() []Node {
	var nodes []Node
	for _, server := range e.inner.Servers() {
		nodes = append(nodes, localServer{server})
	}
	return nodes
}

func (e *localEnsemble) Leader(ctx context.Context) (int, error) { return e.inner.Leader(ctx) }
func (e *localEnsemble) WaitReady(ctx context.Context) error     { return e.inner.WaitReady(ctx) }

func (e *localEnsemble) Isolate(server int) error {
	if e.peers == nil {
		return errNotPartitionable
	}
	e.peers.isolate(server)
	return nil
}

func (e *localEnsemble) Lag(follower int) error {
	if e.peers == nil {
		return errNotPartitionable
	}
	e.peers.lag(follower)
	return nil
}

func (e *localEnsemble) Heal() error {
	if e.peers != nil {
		e.peers.heal()
	}
	return nil
}

func (e *localEnsemble) Stop() error {
	defer e.peers.close()
	e.inner.Stop()
	return nil
}
