package locktest

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"example.com/zklock/internal/lock"
)

func (s *store) state(name lock.Name) lock.State { return s.statePast(name, lock.Skip{}) }

func (s *store) statePast(name lock.Name, skip lock.Skip) lock.State {
	state := lock.State{Name: name}
	var members []string
	for _, h := range s.holdersOf(name) {
		state.Holders = append(state.Holders, h.Holder)
		members = append(members, fmt.Sprint("holder", h.Token))
	}
	for _, w := range s.waiters {
		if slices.Contains(w.names(), name) {
			state.Waiters = append(state.Waiters, lock.Waiter{Mode: w.Mode, Owner: w.Owner, Since: w.since, Priority: w.Priority})
			members = append(members, fmt.Sprint("waiter", w.serial))
		}
	}
	if block := s.blocks[name]; block != nil {
		state.BlockedBy = new(*block)
		members = append(members, fmt.Sprint("block", block.Token))
	}
	state.HolderCount = len(state.Holders)
	state.WaiterCount = len(state.Waiters)
	state.Holders = shown(state.Holders, skip.Holders)
	state.Waiters = shown(state.Waiters, skip.Waiters)
	state.Version = fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, members)))[:16]
	return state
}

func shown[T any](all []T, skip int) []T {
	rest := all[min(len(all), skip):]
	return rest[:min(len(rest), lock.MaxShown)]
}

func (s *store) Inspect(_ context.Context, name lock.Name) (lock.State, error) {
	defer s.enter()()
	return s.state(name), nil
}

func (s *store) InspectPast(_ context.Context, name lock.Name, skip lock.Skip) (lock.State, error) {
	defer s.enter()()
	return s.statePast(name, skip), nil
}

func (s *store) Watch(ctx context.Context, _ lock.User, name lock.Name, after string, until time.Time) (lock.State, error) {
	defer s.enter()()
	for s.state(name).Version == after && time.Now().Before(until) && ctx.Err() == nil {
		s.awaitChange(ctx, time.Until(until))
	}
	return s.state(name), ctx.Err()
}

func (s *store) List(_ context.Context, query lock.Query) (page lock.Page, err error) {
	defer s.enter()()
	names := slices.Collect(maps.Keys(s.blocks))
	if !query.OnlyBlocked {
		for _, h := range s.holders {
			names = append(names, h.names...)
		}
		for _, w := range s.waiters {
			names = append(names, w.names()...)
		}
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if name <= query.After || !strings.HasPrefix(string(name), query.Prefix) {
			continue
		}
		if len(page.Locks) == query.Limit {
			page.Next = page.Locks[query.Limit-1].Name
			break
		}
		page.Locks = append(page.Locks, s.state(name))
	}
	return page, nil
}

func (s *store) History(_ context.Context, query lock.HistoryQuery) (page lock.HistoryPage, err error) {
	defer s.enter()()
	for _, hold := range slices.Backward(s.history[query.Name]) {
		if query.Before != 0 && hold.Token >= query.Before || !query.At.IsZero() && !lasted(hold, query.At) {
			continue
		}
		if len(page.Holds) == query.Limit {
			page.Next = page.Holds[query.Limit-1].Token
			break
		}
		page.Holds = append(page.Holds, *hold)
	}
	return page, nil
}

// lasted compares whole milliseconds, as answers show them.
func lasted(hold *lock.Hold, at time.Time) bool {
	return hold.AcquiredAt.UnixMilli() <= at.UnixMilli() && (hold.End == "" || at.UnixMilli() <= hold.Ended.At.UnixMilli())
}

// Usage counts no bytes, and gives the limits of a replica with its default flags.
func (s *store) Usage(context.Context) (lock.Usage, error) {
	defer s.enter()()
	use := lock.Use{Leases: len(s.holders), Waiters: len(s.waiters)}
	return lock.Usage{ByPrincipal: map[string]lock.Use{"": use}, MaxBytes: 300 << 20, MaxWaiters: 20000}, nil
}

func (s *store) Ready(context.Context) error { return nil }
