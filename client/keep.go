package client

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"
)

// checkKeep finds out, before any work is done, whether ZooKeeper allows a lease as long
// as Options.Keep needs. It tries on a lock of its own, and rides out an outage for as
// long as the acquisition would.
func (c *Client) checkKeep(ctx context.Context, name string, opts Options) error {
	if opts.Keep <= max(opts.TTL, time.Duration(c.longestKeep.Load())) {
		return nil
	}
	name += ".keep-check-" + rand.Text()[:8] // It is within the same prefixes of an API key.
	trial, err := c.Grant(ctx, name, Options{TTL: opts.TTL, Wait: opts.Wait, Owner: opts.Owner})
	if errors.Is(err, ErrInvalid) || errors.Is(err, ErrDenied) {
		return nil // The acquisition says so under its own name, unless only the trial's is too long.
	}
	if err != nil {
		return err
	}
	err = c.ReleaseWith(ctx, name, trial.Token, Ending{Keep: wholeSeconds(opts.Keep)})
	cleanUp, cancel := c.cleanUpContext(ctx)
	defer cancel()
	_ = c.Release(cleanUp, name, trial.Token) // Failing this, it expires, and is in nobody's way.
	if errors.Is(err, ErrInvalid) {
		return fmt.Errorf("no work was begun, because the service cannot keep a lock for %v: %w", opts.Keep, err)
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
