package random

import (
	"context"
	"fmt"
	"time"

	"example.com/zklock/tests/faults/checker"
)

// look inspects a lock. With a wait, it asks for a version other than the last that
// this client saw, which may be out of date by now.
func (c *client) look(name string, wait time.Duration) checker.Op {
	op := checker.Op{Kind: checker.Inspect, Name: name}
	if wait > 0 && c.seen.Name == name {
		op.After, op.Wait = c.seen.Version, wait
	}
	if op = c.call(op); op.Definite() {
		c.seen = op
	}
	if len(op.Holders) > 0 && op.Holders[0].Finished {
		c.log.worked(leaseFinished)
	}
	if showsPassing(op.Waiters) {
		c.log.worked(waiterPassed)
	}
	return op
}

// watch follows a lock through two changes or waits.
func (c *client) watch(name string) {
	for range 2 {
		c.look(name, between(c.random, time.Millisecond, c.temper.maxWait/2))
	}
}

// list reads up to three pages of the crowd's own names, of its temper's, or of all.
func (c *client) list() {
	prefixes := []string{c.crowd.prefix + "/", c.crowd.label, c.crowd.label, "s", ""}
	op := checker.Op{Kind: checker.List, Name: prefixes[c.random.IntN(len(prefixes))], Page: &checker.Page{Limit: 1 + c.random.IntN(12)}}
	for range 3 {
		page := c.call(op).Page
		if page.Next == "" || len(page.Entries) == 0 {
			return
		}
		op.After, op.Page = page.Entries[len(page.Entries)-1].Name, &checker.Page{Limit: page.Limit, Cursor: page.Next}
	}
}

// pulse keeps inspecting a free lock through one replica. That shows the checker when
// the replica was serving, even if the crowds avoid it or are all waiting.
func pulse(ctx context.Context, g *gateway, client int) {
	for calls := 0; sleep(ctx, 50*time.Millisecond); calls++ {
		g.call(checker.Op{Kind: checker.Inspect, Name: fmt.Sprintf("pulse%d/%d", g.index, calls/callsPerName), Client: client}, g.patience(2*time.Second))
	}
}

// fallSilent lets a lease run out, and looks on closely enough to time its end.
func (c *client) fallSilent(ctx context.Context, lease checker.Op) {
	c.log.mishap("silent-holder")
	latest := lease
	if c.chance(c.temper.renew) && sleep(ctx, lease.TTL/4) {
		latest = c.renew(&lease)
	}
	due := latest.Done + lease.TTL
	if c.chance(c.temper.finish) {
		if keep, worked := c.finish(lease); worked {
			due = c.log.now() + keep
			c.look(c.anyName(lease), 0)
		}
	}
	if c.chance(c.temper.revoke) && sleep(ctx, lease.TTL/4) && c.revoke(c.anyName(lease), lease.Token) {
		c.call(checker.Op{Kind: checker.Renew, Name: c.anyName(lease), Token: lease.Token})
	}
	if c.chance(30) && sleep(ctx, lease.TTL/4) {
		c.look(c.anyName(lease), 0) // another replica may learn of the lease
	}
	sleep(ctx, due-200*time.Millisecond-c.log.now())
	name := c.anyName(lease)
	for c.seen = (checker.Op{}); ctx.Err() == nil; {
		op := c.look(name, 200*time.Millisecond)
		if op.BlockedBy != nil && c.chance(80) { // the others stay through all the faults
			c.repair(name, *op.BlockedBy)
		}
		if op.Definite() && !op.Held {
			return
		}
	}
}
