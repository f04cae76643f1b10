package random

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"example.com/zklock/tests/faults/checker"
)

// acquire makes one acquisition, of the first name and perhaps the next ones, and
// returns the attempt that settled it.
func (c *client) acquire(ctx context.Context, names []string) checker.Op {
	c.acquisitions++
	op := checker.Op{
		Kind: checker.Acquire, Name: names[0], Owner: fmt.Sprintf("c%d-%d", c.id, c.acquisitions),
		Shared: c.chance(c.temper.shared), TTL: c.temper.ttl(c.random),
	}
	if c.temper.patient {
		op.Wait = longWait
	} else if c.chance(c.temper.wait) {
		op.Wait = between(c.random, time.Millisecond, c.temper.maxWait)
	}
	if c.chance(c.temper.also) {
		op.Also = names[1 : 2+c.random.IntN(2)]
	} else if op.Shared && c.chance(c.temper.limit) {
		op.MaxHolders = c.limit()
	}

	c.steer(&op, names[1:])
	c.askForHistory(&op)

	var outcome checker.Op
	switch {
	case c.chance(c.temper.keep):
		outcome = c.keepPlace(ctx, op)
	case c.chance(10):
		op.Owner = keylessPrefix + op.Owner
		outcome = c.call(op)
	default:
		outcome = c.persist(ctx, op)
	}
	if outcome.Slot != nil && *outcome.Slot > 0 {
		c.log.worked(semaphoreShared)
	}
	if outcome.Status == http.StatusOK && len(op.Also) > 0 {
		c.log.worked(severalGranted)
	}
	if outcome.Previous != nil {
		c.log.worked(previousNamed)
	}
	if outcome.BlockedBy != nil {
		c.log.worked(blockRefused)
	}
	return c.underGrantedName(outcome)
}

func (c *client) limit() int {
	if c.temper.large {
		return largeLimit
	}
	return []int{1, 2, 2, 3, 3, 3, 4, 5}[c.random.IntN(8)]
}

// attempt sends an acquisition with its key. It hangs up early at the given chance.
func (c *client) attempt(op checker.Op, impatience int) checker.Op {
	switch dice := c.random.IntN(100); {
	case dice < impatience:
		c.log.mishap("impatient-caller")
		return c.callFor(c.pick(), op, between(c.random, time.Millisecond, 20*time.Millisecond+op.Wait/4))
	case dice < impatience+3:
		outcome, other := c.race(op)
		if other.Token > outcome.Token {
			return other
		}
		return outcome
	}
	return c.call(op)
}

// persist repeats an acquisition while its outcome is unknown, and now and then once more.
func (c *client) persist(ctx context.Context, op checker.Op) checker.Op {
	outcome := c.attempt(op, 3)
	if outcome.Status == 0 && c.chance(c.temper.sleeper) {
		return outcome
	}
	for retries := 0; retries < 4 && outcome.Unknown() && ctx.Err() == nil; retries++ {
		outcome = c.call(op)
	}
	if outcome.Status == http.StatusOK && c.chance(3) {
		if again := c.call(op); again.Status == http.StatusOK {
			return again
		}
	}
	return outcome
}

// keepPlace repeats an acquisition through timeouts and hang-ups, until it is granted,
// gives its place up, or abandons it.
func (c *client) keepPlace(ctx context.Context, op checker.Op) checker.Op {
	op.Keep = between(c.random, 300*time.Millisecond, 1500*time.Millisecond)
	refused := false
	for range 12 {
		outcome := c.attempt(op, 10)
		if outcome.Status == http.StatusOK && refused {
			c.log.worked(keptPlaceGranted)
		}
		if outcome.Status == http.StatusOK || outcome.Status == http.StatusGone {
			return outcome
		}
		refused = refused || outcome.Status == http.StatusConflict
		if c.chance(2) || !sleep(ctx, between(c.random, 0, 30*time.Millisecond)) {
			c.log.mishap("abandoned-place")
			return outcome
		}
		if c.chance(5) {
			break
		}
	}
	if op.Keep = 0; c.chance(50) {
		op.Wait = 0
	}
	return c.persist(ctx, op)
}
