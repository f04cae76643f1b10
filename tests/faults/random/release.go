package random

import (
	"net/http"
	"time"

	"example.com/zklock/tests/faults/checker"
)

// finish releases a lease and keeps its lock, for more or less than its TTL. It returns that time.
func (c *client) finish(lease checker.Op) (keep time.Duration, worked bool) {
	keep = between(c.random, 100*time.Millisecond, 2*time.Second)
	return keep, c.end(checker.Op{Kind: checker.Finish, Name: c.anyName(lease), Token: lease.Token, TTL: keep, Reason: c.reasonFor(lease)})
}

// finishAndDefy finishes a lease, which it may have revoked, and then tries to keep it by a
// renewal and by a replay.
func (c *client) finishAndDefy(lease checker.Op) {
	firstTTL := lease.TTL
	if c.chance(c.temper.revoke) {
		c.revoke(c.anyName(lease), lease.Token)
	}
	c.finish(lease)
	c.renew(&lease)
	c.look(c.anyName(lease), 0)
	if c.chance(20) {
		c.replay(lease, firstTTL)
	}
}

func (c *client) release(lease checker.Op) {
	op := checker.Op{Kind: checker.Release, Name: c.anyName(lease), Token: lease.Token, End: c.endFor(lease), Reason: c.reasonFor(lease)}
	if c.end(op) && op.Name != lease.Name {
		c.log.worked(severalReleased)
	}
}

// end repeats a release, a finish or a clearing while its outcome is unknown. With a key,
// it also repeats one that worked, or sends two at once. It reports whether it got 204.
func (c *client) end(op checker.Op) bool {
	op.Keyed = c.chance(c.temper.keyed)
	var outcome checker.Op
	if op.Keyed && c.chance(10) {
		outcome, _ = c.race(op)
	}
	for calls := 0; calls < 4 && !outcome.Definite(); calls++ {
		outcome = c.call(op)
	}
	if outcome.Status != http.StatusNoContent {
		return false
	}
	if op.Keyed && c.chance(50) && c.call(op).Status == http.StatusNoContent && op.Kind == checker.Release {
		c.log.worked(releaseRepeated)
	}
	return true
}
