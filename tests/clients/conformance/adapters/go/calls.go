//go:build clients && unix

package main

import (
	"context"
	"fmt"

	"example.com/zklock/client"
	"example.com/zklock/client/locktest"
)

// caller obeys the commands that make one call.
type caller struct {
	locks
	double   *locktest.Service
	acquired map[string]*client.Lock
}

func (c caller) answer(do command) event {
	answer, err := c.call(context.Background(), do)
	if err != nil {
		return ending("answered", err)
	}
	answer.Event = "answered"
	return answer
}

func (c caller) call(ctx context.Context, do command) (answer event, err error) {
	switch do.Do {
	case "grant":
		lease, err := c.Grant(ctx, do.Name, do.options())
		return granted(lease), err
	case "renew":
		_, err = c.Renew(ctx, do.Name, do.Token)
	case "renew_many":
		return c.renewMany(ctx, do)
	case "release":
		err = c.ReleaseWith(ctx, do.Name, do.Token, client.Ending{End: do.End, Reason: do.Reason, Keep: seconds(do.KeepSeconds)})
	case "revoke":
		_, err = c.Revoke(ctx, do.Name, do.Token, do.Reason)
	case "clear":
		err = c.Clear(ctx, do.Name, do.Token, do.Reason)
	case "state":
		return c.state(ctx, do)
	case "list":
		return c.list(ctx, do)
	case "history":
		return c.history(ctx, do)
	case "usage":
		usage, err := c.Usage(ctx)
		return event{MaxBytes: usage.MaxBytes}, err
	case "acquire":
		lock, err := c.Acquire(ctx, do.Name, do.options())
		if err != nil {
			return answer, err
		}
		c.acquired[lock.Name()] = lock
		return granted(lock.Lease()), nil
	case "lost":
		for name, lock := range c.acquired {
			if lock.Err() != nil {
				answer.Names = append(answer.Names, name)
			}
		}
	case "drop":
		err = c.acquired[do.Name].Release(ctx)
		delete(c.acquired, do.Name)
	case "occupy":
		answer.Token = c.double.Occupy(do.Name, do.Owner)
	case "free":
		c.double.Free(do.Name)
	case "lose":
		c.double.Lose(do.Name)
	case "advance":
		c.double.Advance(seconds(do.Seconds))
	default:
		err = fmt.Errorf("there is no command %q", do.Do)
	}
	return answer, err
}

func (c caller) renewMany(ctx context.Context, do command) (answer event, err error) {
	var leases []client.LeaseID
	for _, lease := range do.Leases {
		leases = append(leases, client.LeaseID(lease))
	}
	renewals, err := c.RenewMany(ctx, leases)
	for _, renewal := range renewals {
		answer.Outcomes = append(answer.Outcomes, outcomeOf(renewal.Err))
	}
	return answer, err
}

func (c caller) state(ctx context.Context, do command) (event, error) {
	state, err := c.Inspect(ctx, do.Name)
	answer := event{State: state.State, Holders: holdersOf(state.Holders), BlockedBy: summary(state.BlockedBy)}
	for _, w := range state.Waiters {
		answer.Waiters = append(answer.Waiters, w.Owner)
	}
	return answer, err
}

func (c caller) history(ctx context.Context, do command) (event, error) {
	page, err := c.History(ctx, do.Name, client.HistoryQuery{Limit: do.Limit, Cursor: do.Cursor, At: do.At})
	answer := event{NextCursor: page.NextCursor}
	for _, h := range page.Holds {
		answer.Holds = append(answer.Holds, summary(&h))
	}
	return answer, err
}

func (c caller) list(ctx context.Context, do command) (answer event, err error) {
	list := c.List
	if do.Blocked {
		list = c.ListBlocked
	}
	for state, err := range list(ctx, do.Name) {
		if err != nil {
			return answer, err
		}
		finished := len(state.Holders) > 0 && state.Holders[0].Finished
		answer.Locks = append(answer.Locks, listed{Name: state.Name, BlockedBy: summary(state.BlockedBy), Finished: finished})
	}
	return answer, nil
}
