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

// steadyAttempts is how often a lock is read in the hope that it holds still.
const steadyAttempts = 3

// freeVersion is the version of a lock that has no nodes, with or without the
// container, whose reaping nobody should notice.
const freeVersion = "0"

// Inspect returns the lock as it stood at some moment during the call.
// Concurrent callers share the result, and must not change it.
func (s *Store) Inspect(ctx context.Context, name lock.Name) (lock.State, error) {
	if err := s.admit(ctx, &s.reads, false); err != nil {
		return lock.State{}, err
	}
	defer s.reads.leave()
	return s.snapshot(ctx, name)
}

func (s *Store) snapshot(ctx context.Context, name lock.Name) (lock.State, error) {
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
	for attempt := 1; ; attempt++ {
		nodes, stat, err := listNodes(ctx, s.conn, dir)
		if err != nil && !errors.Is(err, wire.ErrNoNode) {
			return lock.State{}, err
		}
		state := lock.State{Name: name, Version: versionOf(stat)}
		for _, n := range nodes {
			if n.holds {
				state.HolderCount++
			}
		}
		state.WaiterCount = len(nodes) - state.HolderCount

		var complete bool
		if state.Holders, complete, err = readHolders(ctx, s.conn, dir, nodes, parallelReads); err != nil {
			return lock.State{}, err
		}
		if !complete {
			// On a busy lock holders may always go before they are read. It is
			// still true to say "held" if one was left, and "free" if an
			// exclusive one went, but readers may have been replaced by readers.
			if attempt < steadyAttempts || len(state.Holders) == 0 && nodes[0].Mode == lock.Shared {
				continue
			}
			state.HolderCount -= min(state.HolderCount, lock.MaxShown) - len(state.Holders)
		}
		state.Waiters, _, err = readShown(nodes, false, parallelReads, func(n node) (lock.Waiter, error) {
			return readWaiter(ctx, s.conn, dir, n)
		})
		return state, err
	}
}

// versionOf names the state of a container's children by the write that last changed them.
func versionOf(container wire.Stat) string {
	if container.NumChildren == 0 {
		return freeVersion
	}
	return strconv.FormatInt(container.Pzxid, 36)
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
