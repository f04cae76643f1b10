package client

import (
	"context"
	"iter"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"example.com/zklock/internal/clock"
)

// Inspect returns a lock's current state. A name that was never used is free.
func (c *Client) Inspect(ctx context.Context, name string) (State, error) {
	path, err := lockPath(name)
	if err != nil {
		return State{}, err
	}
	return get[State](ctx, c, path)
}

type page struct {
	Locks      []State `json:"locks"`
	NextCursor string  `json:"next_cursor"`
}

func (p page) valid() bool { return p.Locks != nil }

// List yields the locks in use whose names begin with prefix, in name order.
// It is not one snapshot. An error ends the sequence.
func (c *Client) List(ctx context.Context, prefix string) iter.Seq2[State, error] {
	return c.list(ctx, prefix, false)
}

// ListBlocked is List for the blocked locks alone.
func (c *Client) ListBlocked(ctx context.Context, prefix string) iter.Seq2[State, error] {
	return c.list(ctx, prefix, true)
}

func (c *Client) list(ctx context.Context, prefix string, onlyBlocked bool) iter.Seq2[State, error] {
	return func(yield func(State, error) bool) {
		query := url.Values{}
		if onlyBlocked {
			query.Set("state", "blocked")
		}
		if prefix != "" {
			query.Set("prefix", prefix)
		}
		for {
			p, err := get[page](ctx, c, "/locks?"+query.Encode())
			if err != nil {
				yield(State{}, err)
				return
			}
			for _, state := range p.Locks {
				if !yield(state, nil) {
					return
				}
			}
			if p.NextCursor == "" {
				return
			}
			query.Set("cursor", p.NextCursor)
		}
	}
}

// Watch yields a lock's state now, and again whenever a holder, waiter or block has
// come or gone. It may miss states in between. An error ends the sequence, and
// the end of ctx is one.
func (c *Client) Watch(ctx context.Context, name string) iter.Seq2[State, error] {
	return func(yield func(State, error) bool) {
		state, err := c.Inspect(ctx, name)
		for yield(state, err) && err == nil {
			state, err = c.awaitChange(ctx, name, state.Version)
		}
	}
}

// awaitChange returns the first state that has another version.
func (c *Client) awaitChange(ctx context.Context, name, version string) (State, error) {
	path, _ := lockPath(name) // Inspect has accepted the name.
	wait := c.cfg.WaitSlice
	query := url.Values{"after": {version}, "wait_seconds": {strconv.FormatFloat(wait.Seconds(), 'f', -1, 64)}}
	var slot waitSlot
	defer slot.giveBack()
	for {
		req := request{method: http.MethodGet, target: path}
		if slot.take() {
			req = request{method: http.MethodGet, target: path + "?" + query.Encode(), wait: wait}
		}
		sent, replica := time.Now(), c.current.Load()
		state, err := fetch[State](ctx, c, replica, req, c.cfg.AttemptTimeout)
		if transient(err) && ctx.Err() == nil {
			// A read that does not wait shows at once whether the service is there. So a
			// proxy that cuts every long request is not mistaken for an outage.
			c.failOver(replica)
			state, err = c.Inspect(ctx, name)
		} else if ctx.Err() != nil {
			err = ctx.Err()
		}
		if err != nil || state.Version != version {
			return state, err
		}
		// The next request follows at once, unless this one came back early with no change.
		if err := clock.Sleep(ctx, min(wait-time.Since(sent), slot.gap())); err != nil {
			return State{}, err
		}
	}
}

func get[T answer](ctx context.Context, c *Client, target string) (T, error) {
	return retry(ctx, c, func(replica int32, timeout time.Duration) (T, error) {
		return fetch[T](ctx, c, replica, request{method: http.MethodGet, target: target}, timeout)
	})
}
