package zkstore

import (
	"context"
	"time"

	"example.com/zklock/internal/lock"
)

// Inspect returns the lock as it stood at some moment during the call.
// Concurrent callers share the result, and must not change it.
func (s *Store) Inspect(ctx context.Context, name lock.Name) (lock.State, error) {
	return serve(ctx, s, s.limits.reads, func() (lock.State, error) { return s.inspector.State(ctx, s.tree.Dir(name)) })
}

// InspectPast is Inspect, with the holders and waiters that come after the skipped ones.
func (s *Store) InspectPast(ctx context.Context, name lock.Name, skip lock.Skip) (lock.State, error) {
	return serve(ctx, s, s.limits.reads, func() (lock.State, error) { return s.inspector.StatePast(ctx, s.tree.Dir(name), skip) })
}

// Watch is Inspect, once the lock's version is not after or until has come.
func (s *Store) Watch(caller context.Context, user lock.User, name lock.Name, after string, until time.Time) (lock.State, error) {
	ctx, end, err := s.limits.waits.Begin(caller, user)
	if err != nil {
		return lock.State{}, err
	}
	defer end()
	if s.limits.watching.Take(lock.User{Principal: user.Principal}) == nil {
		defer s.limits.watching.Give(user.Principal)
	}
	if err := s.ensureTree(ctx); err != nil {
		return lock.State{}, s.explain(err)
	}
	waiting, cancel := context.WithDeadline(ctx, until)
	defer cancel()
	state, err := s.watchers.Await(waiting, name, after)
	if err != nil && !time.Now().Before(until) {
		state, err = s.inspector.State(caller, s.tree.Dir(name))
	}
	return state, s.explain(err)
}

// List returns a page of the locks that are held, awaited or blocked, in name order.
// Each entry is current, but they are not read at one moment.
func (s *Store) List(ctx context.Context, query lock.Query) (lock.Page, error) {
	return serve(ctx, s, s.limits.lists, func() (lock.Page, error) { return s.inspector.Page(ctx, query) })
}
