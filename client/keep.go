package client

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"
)

// keepCheckTimeout bounds the delay that checkKeep adds to an acquisition.
const keepCheckTimeout = 10 * time.Second

// checkKeep finds out, before any work is done, whether ZooKeeper allows a lease as long
// as Options.Keep needs. It tries on a lock of its own. Only a refusal is an error.
func (c *Client) checkKeep(ctx context.Context, name string, opts Options) error {
	if opts.Keep <= max(opts.TTL, time.Duration(c.longestKeep.Load())) || ctx.Err() != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, keepCheckTimeout)
	defer cancel()
	name += ".keep-check-" + rand.Text()[:8] // It is within the same prefixes of an API key.
	trial, err := c.Grant(ctx, name, Options{TTL: opts.TTL, Owner: opts.Owner})
	if err != nil {
		return nil //nolint:nilerr // The acquisition will meet the same trouble, and report it.
	}
	err = c.ReleaseWith(ctx, name, trial.Token, Ending{Keep: wholeSeconds(opts.Keep)})
	_ = c.Release(context.WithoutCancel(ctx), name, trial.Token) // Failing this, it expires, and is in nobody's way.
	if errors.Is(err, ErrInvalid) {
		return fmt.Errorf("the service cannot keep a lock for %v: %w", opts.Keep, err)
	}
	if err == nil {
		c.longestKeep.Store(int64(opts.Keep))
	}
	return nil
}

// keepLeft is the part of Options.Keep that is still to come.
func (l *Lock) keepLeft() time.Duration {
	return wholeSeconds(max(0, l.opts.Keep-l.granted.elapsed()))
}

// wholeSeconds rounds up.
func wholeSeconds(d time.Duration) time.Duration { return (d + time.Second - 1).Truncate(time.Second) }
