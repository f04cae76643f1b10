package random

import (
	"context"
	"net/http"
	"strings"
	"time"

	"example.com/zklock/tests/faults/checker"
)

// hold does what the crowd's holders do with a lease, which is the answer that granted it.
func (c *client) hold(ctx context.Context, lease checker.Op) {
	switch {
	case c.temper.silent:
		c.fallSilent(ctx, lease)
		return
	case c.chance(c.temper.abandon):
		return
	case c.temper.restless:
		c.renewUntilStopped(ctx, &lease)
		c.crowd.moveOn(lease.Name)
	case c.chance(c.temper.finish):
		c.finishAndDefy(lease)
		if c.chance(70) {
			return
		}
	case c.chance(c.temper.sleeper):
		if !c.doze(ctx, &lease) {
			return
		}
	default:
		firstTTL := lease.TTL
		if c.temper.dwell > 0 {
			sleep(ctx, between(c.random, 0, c.temper.dwell))
		}
		for c.chance(c.temper.renew) {
			c.renew(&lease)
		}
		if c.chance(c.temper.revoke) {
			c.defyRevocation(&lease, firstTTL)
		}
	}
	c.release(lease)
}

// restlessFor is longer than an operator's call may take, so that none gets through
// merely because the renewals have ended.
const restlessFor = 2 * checker.RequestTimeout

// renewUntilStopped renews without a pause, until somebody revokes or releases the lease.
func (c *client) renewUntilStopped(ctx context.Context, lease *checker.Op) {
	for ctx.Err() == nil && c.log.now() < lease.Done+restlessFor {
		renewal := c.renew(lease)
		if renewal.Revoked {
			c.log.worked(restlessRevoked)
		}
		if renewal.Status == http.StatusGone {
			return
		}
	}
}

// intervene may revoke or release one of the holders that an inspection showed, and clears
// a block unless operators do.
func (c *client) intervene(seen checker.Op) {
	if seen.BlockedBy != nil && !c.crowd.operated {
		c.repair(seen.Name, *seen.BlockedBy)
	}
	if len(seen.Holders) == 0 {
		return
	}
	token := seen.Holders[c.random.IntN(len(seen.Holders))].Token
	switch {
	case c.chance(c.temper.revoke):
		c.revoke(seen.Name, token)
	case c.chance(c.temper.evict):
		if c.call(checker.Op{Kind: checker.Release, Name: seen.Name, Token: token}).Status == http.StatusNoContent {
			c.log.worked(restlessReleased)
		}
	}
}

// doze renews slowly, and may then freeze or vanish. It reports whether to release.
func (c *client) doze(ctx context.Context, lease *checker.Op) bool {
	for range c.random.IntN(5) {
		if !sleep(ctx, lease.TTL*time.Duration(20+c.random.IntN(50))/100) {
			return false
		}
		if renewal := c.renew(lease); renewal.Status == http.StatusGone {
			return renewal.Revoked && c.chance(50)
		}
	}
	switch c.random.IntN(3) {
	case 0:
		// Others may not use this token yet: they would release it.
		c.log.mishap("vanished-holder")
		sleep(ctx, lease.TTL+500*time.Millisecond)
		return false
	case 1:
		c.log.mishap("frozen-holder")
		if !sleep(ctx, lease.TTL+between(c.random, -200*time.Millisecond, 600*time.Millisecond)) {
			return false
		}
		c.renew(lease)
	}
	return true
}

// anyName picks one of a lease's names.
func (c *client) anyName(lease checker.Op) string {
	if i := c.random.IntN(len(lease.Also) + 1); i < len(lease.Also) {
		return lease.Also[i]
	}
	return lease.Name
}

// renew may lengthen the lease. It notes the new TTL whatever the outcome, because to
// ask for less than an earlier call may have got would be an error.
func (c *client) renew(lease *checker.Op) checker.Op {
	op := checker.Op{Kind: checker.Renew, Name: c.anyName(*lease), Token: lease.Token}
	if c.chance(c.temper.lengthen) {
		lease.TTL += between(c.random, 200*time.Millisecond, time.Second)
		op.TTL = lease.TTL
	}
	op = c.call(op)
	if op.Status == http.StatusOK && op.TTL != 0 {
		c.log.worked(leaseLengthened)
	}
	if op.Status == http.StatusOK && op.Name != lease.Name {
		c.log.worked(severalRenewed)
	}
	if op.Revoked {
		c.log.worked(renewalRefused)
	}
	return op
}

// revoke reports whether the revocation was accepted.
func (c *client) revoke(name string, token int64) bool {
	accepted := c.call(checker.Op{Kind: checker.Revoke, Name: name, Token: token}).Status == http.StatusAccepted
	if accepted {
		c.log.worked(leaseRevoked)
	}
	return accepted
}

// defyRevocation revokes the client's own lease, and then tries to keep it by a renewal
// and by a replay.
func (c *client) defyRevocation(lease *checker.Op, firstTTL time.Duration) {
	if !c.revoke(c.anyName(*lease), lease.Token) {
		return
	}
	c.renew(lease)
	if c.chance(30) {
		c.look(c.anyName(*lease), 0)
	}
	if c.chance(50) {
		c.replay(*lease, firstTTL)
	}
}

// replay repeats the acquisition, if that had a key. This may be a new grant, and nobody will release it.
func (c *client) replay(lease checker.Op, firstTTL time.Duration) {
	if !strings.HasPrefix(lease.Owner, keylessPrefix) {
		c.call(checker.Op{
			Kind: checker.Acquire, Name: lease.Name, Also: lease.Also, Or: lease.Or, Owner: lease.Owner, Priority: lease.Priority,
			Shared: lease.Shared, MaxHolders: lease.MaxHolders, TTL: firstTTL,
			Recorded: lease.Recorded, BlockOn: lease.BlockOn, Reason: lease.Reason,
		})
	}
}

// misuse sends the token of a lease that its holder has finished with.
func (c *client) misuse(lease checker.Op) {
	op := checker.Op{Kind: checker.Renew, Name: c.anyName(lease), Token: lease.Token}
	switch {
	case c.chance(c.temper.revoke):
		op.Kind = checker.Revoke
	case lease.BlockOn != "" && c.chance(20):
		op.Kind = checker.Clear
		op.Reason = c.reasonFor(lease)
	case c.chance(50):
		op.Kind = checker.Release
		op.End = c.endFor(lease)
		op.Reason = c.reasonFor(lease)
	}
	c.call(op)
}
