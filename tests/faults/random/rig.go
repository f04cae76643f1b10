package random

import (
	"context"
	"errors"
	"fmt"
	"time"

	"example.com/zklock/tests/faults/checker"
	"example.com/zklock/tests/harness"
)

const root = "/zklock"

// distances are the replicas' delays to ZooKeeper, one way. The first reaches it directly,
// since a wiretap would slow most of the calls.
var distances = []time.Duration{0, 5 * time.Millisecond, 20 * time.Millisecond, 90 * time.Millisecond}

// rig is the system under test.
type rig struct {
	backend  harness.Backend
	ensemble harness.Ensemble
	taps     map[int]*harness.Wiretap // by replica
	replicas []*harness.Replica
}

func startRig(ctx context.Context, backend harness.Backend, spec harness.EnsembleSpec) (_ *rig, err error) {
	ctx, cancel := context.WithTimeout(ctx, 3*harness.Patience)
	defer cancel()
	r := &rig{backend: backend, taps: map[int]*harness.Wiretap{}}
	if r.ensemble, err = backend.StartEnsemble(ctx, spec); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, r.close())
		}
	}()
	for i, distance := range distances {
		servers := harness.Addrs(r.ensemble)
		if distance > 0 {
			tap, err := harness.NewWiretap(servers)
			if err != nil {
				return nil, err
			}
			r.taps[i] = tap
			tap.Delay(distance)
			servers = tap.Addrs()
		}
		if _, err := r.addReplica(ctx, servers); err != nil {
			return nil, err
		}
	}
	return r, r.waitReady(ctx)
}

// addReplica does not wait for it to be ready.
func (r *rig) addReplica(ctx context.Context, servers []string) (*harness.Replica, error) {
	// The session timeout is what checker.PlaceLife and checker.Settling rely on.
	flags := []string{"--log-level=error", "--zk-session-timeout=5s", fmt.Sprint("--request-timeout=", checker.RequestTimeout)}
	spec := harness.ReplicaSpec{ZooKeeper: servers, Root: root, Flags: flags}
	replica, err := harness.StartReplica(ctx, r.backend, spec)
	if err != nil {
		return nil, err
	}
	r.replicas = append(r.replicas, replica)
	return replica, nil
}

func (r *rig) waitReady(ctx context.Context) error {
	if err := r.ensemble.WaitReady(ctx); err != nil {
		return err
	}
	for i, replica := range r.replicas {
		if err := replica.WaitReady(ctx); err != nil {
			return fmt.Errorf("replica %d is not ready: %w", i, err)
		}
	}
	return nil
}

// close stops everything, and reports a race or a panic in a replica.
func (r *rig) close() (err error) {
	for _, replica := range r.replicas {
		err = errors.Join(err, replica.Close())
	}
	for _, tap := range r.taps {
		tap.Close()
	}
	return errors.Join(err, r.ensemble.Stop())
}

// sleep is false if ctx ended first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
