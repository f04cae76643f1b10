package zkstore

import (
	"context"
	"errors"
	"slices"
	"strconv"

	"golang.org/x/sync/errgroup"

	"example.com/zklock/internal/lock"
	"example.com/zklock/zkstore/internal/wire"
)

// parallelReads is how many reads one request keeps in flight on s.conn.
const parallelReads = 16

// freeVersion is the version of a lock that has no nodes, with or without the
// container, whose reaping nobody should notice.
const freeVersion = "0"

// Inspect returns the lock as it stood at some moment during the call.
// Concurrent callers share the result, and must not change it.
func (s *Store) Inspect(ctx context.Context, name lock.Name) (lock.State, error) {
	return s.snapshots.Do(ctx, name, func() (lock.State, error) {
		ctx, cancel := s.step()
		defer cancel()
		if err := s.barrier(ctx); err != nil {
			return lock.State{}, err
		}
		return s.readState(ctx, name)
	})
}

// readState reads a lock through s.conn, as current as the last barrier.
func (s *Store) readState(ctx context.Context, name lock.Name) (lock.State, error) {
	dir := s.tree.dir(name)
	for {
		state := lock.State{Name: name, Version: freeVersion}
		nodes, stat, err := listNodes(ctx, s.conn, dir)
		if errors.Is(err, wire.ErrNoNode) || err == nil && len(nodes) == 0 {
			return state, nil
		}
		if err != nil {
			return lock.State{}, err
		}
		holders, complete, err := readHolders(ctx, s.conn, dir, nodes, parallelReads)
		if err != nil {
			return lock.State{}, err
		}
		if complete {
			state.Holders, state.HolderCount = holders, len(holders)
			state.Version = strconv.FormatInt(stat.Pzxid, 36)
			return state, nil
		}
	}
}

// listNodes returns a container's children in arrival order.
func listNodes(ctx context.Context, from reader, dir string) ([]node, wire.Stat, error) {
	names, stat, err := from.Children(ctx, dir)
	if err != nil {
		return nil, stat, err
	}
	nodes, err := parseNodes(dir, names)
	return nodes, stat, err
}

// readHolders reads the first holders among nodes, and reports whether all of
// those were still there.
func readHolders(ctx context.Context, from reader, dir string, nodes []node, parallel int) ([]lock.Holder, bool, error) {
	return readShown(nodes, true, parallel, func(n node) (lock.Holder, error) {
		h, err := readHolding(ctx, from, dir, n)
		return h.Holder, err
	})
}

// readShown reads the first lock.MaxShown holders, or waiters, and leaves out
// those that have gone since the listing.
func readShown[T any](nodes []node, holders bool, parallel int, read func(node) (T, error)) ([]T, bool, error) {
	var shown []node
	for _, n := range nodes {
		if n.holds == holders && len(shown) < lock.MaxShown {
			shown = append(shown, n)
		}
	}
	found := make([]*T, len(shown))
	var reads errgroup.Group
	reads.SetLimit(parallel)
	for i, n := range shown {
		reads.Go(func() error {
			value, err := read(n)
			if err == nil {
				found[i] = &value
			} else if !errors.Is(err, wire.ErrNoNode) {
				return err
			}
			return nil
		})
	}
	if err := reads.Wait(); err != nil {
		return nil, false, err
	}
	values := make([]T, 0, len(found))
	for _, value := range found {
		if value != nil {
			values = append(values, *value)
		}
	}
	return values, !slices.Contains(found, nil), nil
}
