package zkstore

import (
	"context"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"example.com/zklock/internal/lock"
)

// maxPageNodes ends a page early, so that crowded locks cannot make one answer
// cost more reads and memory than this many nodes do.
const maxPageNodes = 2000

// List returns a page of the locks that are held or awaited, in name order.
// Each entry is current, but they are not read at one moment.
func (s *Store) List(ctx context.Context, query lock.Query) (lock.Page, error) {
	if err := s.admit(ctx, &s.lists, false); err != nil {
		return lock.Page{}, err
	}
	defer s.lists.leave()
	if err := s.barrier(ctx); err != nil {
		return lock.Page{}, err
	}
	names, err := s.matchingNames(ctx, query)
	if err != nil {
		return lock.Page{}, err
	}
	var page lock.Page
	for cost := 0; len(names) > 0 && len(page.Locks) < query.Limit && cost < maxPageNodes; {
		states := make([]lock.State, min(len(names), query.Limit-len(page.Locks), parallelReads))
		err := inParallel(len(states), func(i int) (err error) {
			states[i], err = s.readState(ctx, names[i])
			return err
		})
		if err != nil {
			return lock.Page{}, err
		}
		for _, state := range states {
			cost += max(1, len(state.Holders)+len(state.Waiters))
			if state.HolderCount+state.WaiterCount > 0 {
				page.Locks = append(page.Locks, state)
			}
		}
		page.Next, names = names[len(states)-1], names[len(states):]
	}
	if len(names) == 0 {
		page.Next = ""
	}
	return page, nil
}

// matchingNames returns, sorted, the names that have a container and fit the query.
func (s *Store) matchingNames(ctx context.Context, query lock.Query) ([]lock.Name, error) {
	var matches [bucketCount][]lock.Name
	err := inParallel(bucketCount, func(i int) error {
		// A watch keeps its listing, so only the buckets that changed are read again.
		bucket, err := s.conn.Watch(ctx, s.tree.buckets[i])
		if err != nil {
			return err
		}
		for _, segment := range bucket.Children {
			name, ok := unescapeName(segment)
			if ok && name > query.After && strings.HasPrefix(string(name), query.Prefix) && name.Within(query.Allowed) {
				matches[i] = append(matches[i], name)
			}
		}
		return nil
	})
	names := slices.Concat(matches[:]...)
	slices.Sort(names)
	return names, err
}

func inParallel(count int, read func(i int) error) error {
	var reads errgroup.Group
	reads.SetLimit(parallelReads)
	for i := range count {
		reads.Go(func() error { return read(i) })
	}
	return reads.Wait()
}
