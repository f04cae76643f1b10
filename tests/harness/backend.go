// Package harness runs real zklock replicas on a real ZooKeeper ensemble,
// breaks them on demand, and talks to them as any HTTP caller would.
//
// It shares no lock logic with the product: it knows the command line,
// openapi.yaml and the layout of the znode tree. The core returns errors, so a
// long-running driver can use it; functions that take a testing.TB are thin
// wrappers that fail the test instead.
package harness

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"
)

// Patience bounds every wait for something that must happen eventually. It is
// far above what a healthy system needs, so that a slow machine passes.
const Patience = 60 * time.Second

// Backend is a place to run servers and replicas.
type Backend interface {
	// StartEnsemble returns once every server serves.
	StartEnsemble(ctx context.Context, spec EnsembleSpec) (Ensemble, error)
	// StartReplica returns once the replica is launched; it may not listen yet.
	StartReplica(ctx context.Context, spec ReplicaSpec) (ReplicaNode, error)
	// Close removes what the back end itself made. Stop its nodes first.
	Close() error
}

// Node is a server or a replica that can be made to fail.
type Node interface {
	Addr() string // host:port, the same across restarts
	Kill() error  // without warning
	Start() error // with the same address and data; does nothing if it runs
	Freeze() error
	Thaw() error
}

// EnsembleSpec describes an ensemble to start.
type EnsembleSpec struct {
	Servers       int
	Stock         bool              // ZooKeeper's default settings instead of the recommended ones
	Settings      map[string]string // zoo.cfg overrides
	Partitionable bool              // Isolate and Lag need it
}

// Ensemble is a running ZooKeeper ensemble. Servers are numbered from 0.
type Ensemble interface {
	Servers() []Node
	// Leader is the number of the server that leads now.
	Leader(ctx context.Context) (int, error)
	// WaitReady returns once every server serves that was not killed or frozen.
	WaitReady(ctx context.Context) error
	// Isolate silences all traffic between a server and its peers. Its clients
	// still reach it.
	Isolate(server int) error
	// Lag holds back what the leader sends to a follower, which serves stale
	// reads until syncLimit passes.
	Lag(follower int) error
	// Heal ends every Isolate and Lag, and delivers what was held back.
	Heal() error
	Stop() error
}

// Addrs lists the client addresses of an ensemble's servers.
func Addrs(e Ensemble) []string {
	var addrs []string
	for _, server := range e.Servers() {
		addrs = append(addrs, server.Addr())
	}
	return addrs
}

// ReplicaSpec describes a replica to start.
type ReplicaSpec struct {
	ZooKeeper []string // --zk
	Root      string   // --zk-root
	Flags     []string // any others

	// Only the local back end has these.
	Setup  string   // commands for the shell that becomes the replica, such as ulimit
	Stderr *os.File // takes the log, which Log then lacks
}

// ReplicaNode is a running "zklock serve".
type ReplicaNode interface {
	Node
	// Terminate asks for a clean stop, and does not wait for it.
	Terminate() error
	// Wait returns the exit status of the latest run, once it has ended.
	Wait(ctx context.Context) (int, error)
	// Log is everything that the replica has printed, across restarts.
	Log() (string, error)
}

// CheckLog reports a data race or a panic, recovered or not, in a replica's log.
func CheckLog(log string) error {
	for line := range strings.Lines(log) {
		for _, sign := range []string{"DATA RACE", "panic", "fatal error:"} {
			if strings.Contains(line, sign) {
				return fmt.Errorf("the replica's log shows %q: %s", sign, strings.TrimSpace(line))
			}
		}
	}
	return nil
}

// Poll calls check until it returns nil, a ContractError, or ctx ends.
func Poll(ctx context.Context, check func() error) error {
	for {
		err := check()
		if _, broken := errors.AsType[*ContractError](err); err == nil || broken {
			return err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("gave up waiting (%w): %w", ctx.Err(), err)
		case <-time.After(50 * time.Millisecond):
		}
	}
}
