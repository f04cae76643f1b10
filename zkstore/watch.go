package zkstore

import (
	"context"
	"errors"
	"path"
	"slices"
	"time"

	"example.com/zklock/internal/lock"
	"example.com/zklock/zkstore/internal/replica"
	"example.com/zklock/zkstore/internal/wire"
)

// Watch is Inspect, once the lock's version is not after or until has come.
func (s *Store) Watch(caller context.Context, name lock.Name, after string, until time.Time) (lock.State, error) {
	seat, err := s.lobby.take(0)
	if err != nil {
		return lock.State{}, err
	}
	defer seat.free()
	waiting, cancel := context.WithDeadline(caller, until)
	defer cancel()
	waiting, cancel = s.untilDrained(waiting)
	defer cancel()

	dir := s.tree.dir(name)
	for {
		state, err := s.snapshot(caller, name)
		if err != nil || state.Version != after || !time.Now().Before(until) {
			return state, err
		}
		if err := s.awaitChange(waiting, dir, state.Version); err != nil && time.Now().Before(until) {
			if waiting.Err() != nil {
				err = context.Cause(waiting)
			}
			return lock.State{}, err
		}
	}
}

// awaitChange returns when a lock may no longer be at the given version.
func (s *Store) awaitChange(ctx context.Context, dir, version string) error {
	watch, err := s.conn.Watch(ctx, dir)
	if errors.Is(err, wire.ErrNoNode) {
		if version != freeVersion {
			return nil
		}
		return s.awaitContainer(ctx, dir)
	}
	if err != nil {
		return err
	}
	// The lock may have changed between its reading and the watch.
	_, stat, err := s.conn.Get(ctx, dir)
	if errors.Is(err, wire.ErrNoNode) || err == nil && versionOf(stat) != version {
		return nil
	}
	if err != nil {
		return err
	}
	return awaitFiring(ctx, watch)
}

// awaitContainer watches the bucket. A watch on the missing container itself
// could never be removed, and would stay for good if nobody took the lock.
func (s *Store) awaitContainer(ctx context.Context, dir string) error {
	for {
		watch, err := s.conn.Watch(ctx, path.Dir(dir))
		if err != nil || slices.Contains(watch.Children, path.Base(dir)) {
			return err
		}
		if err := awaitFiring(ctx, watch); err != nil {
			return err
		}
	}
}

func awaitFiring(ctx context.Context, watch *replica.Watch) error {
	select {
	case <-watch.Fired:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
