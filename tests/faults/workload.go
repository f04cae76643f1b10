package faults

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"sync"
	"time"

	"example.com/zklock/tests/checker"
)

// runWorkload returns once ctx has ended and every call is over.
func runWorkload(ctx context.Context, cfg Config, gateways []*gateway, log *recorder) {
	var clients sync.WaitGroup
	id := 0
	for _, t := range tempers(cfg.Callers) {
		for i := range t.crowds {
			shared := &crowd{temper: t, prefix: fmt.Sprint(t.label, i)}
			for range t.clients {
				id++
				c := &client{
					id: id, crowd: shared, log: log, random: rand.New(rand.NewPCG(cfg.Seed, uint64(id))),
					gateways: ofFormat(gateways, false), format1Gateways: ofFormat(gateways, true),
				}
				clients.Go(func() { c.run(ctx) })
			}
		}
	}
	for _, g := range ofFormat(gateways, false) {
		clients.Go(func() { pulse(ctx, g, id+1+g.index) })
	}
	clients.Wait()
}

type client struct {
	id           int
	crowd        *crowd
	log          *recorder
	random       *rand.Rand
	acquisitions int
	failures     int        // in a row
	seen         checker.Op // its latest inspection that was answered

	gateways, format1Gateways []*gateway
	format1                   int  // the chance to use the latter, for the present name
	refused                   bool // one of them has just answered 503
}

func (c *client) chance(percent int) bool { return c.random.IntN(100) < percent }

// between picks a whole number of milliseconds.
func between(random *rand.Rand, least, most time.Duration) time.Duration {
	return (least + time.Duration(random.Int64N(int64(most-least)+1))).Truncate(time.Millisecond)
}

func (c *client) run(ctx context.Context) {
	for ctx.Err() == nil {
		var name string
		name, c.format1 = c.crowd.current(c.random)
		switch t, dice := &c.crowd.temper, c.random.IntN(100); {
		case dice < t.look:
			c.look(name, 0)
		case dice < t.look+t.watch:
			c.watch(name)
		case dice < t.look+t.watch+t.list:
			c.list()
		case dice < t.look+t.watch+t.list+t.stale:
			kind := checker.Renew
			if c.chance(50) {
				kind = checker.Release
			}
			c.call(checker.Op{Kind: kind, Name: name, Token: c.crowd.oldToken(c.random)})
		default:
			if lease := c.acquire(ctx, name); lease.Status == http.StatusOK {
				c.hold(ctx, lease)
				c.crowd.remember(lease.Token)
			} else if c.crowd.clients == 1 {
				c.crowd.moveOn(name) // a grant that it never heard of may be in its way
			}
		}
		if c.crowd.think > 0 {
			sleep(ctx, between(c.random, 0, c.crowd.think))
		}
	}
}

// call mostly hangs up on a stalled replica, and sometimes sits it out to see
// what it says after the fault.
func (c *client) call(op checker.Op) checker.Op {
	patience := 700 * time.Millisecond << min(c.failures, 2)
	if c.crowd.sleeper > 0 || c.chance(10) {
		patience = 7 * time.Second
	}
	return c.callFor(op, op.Wait+patience)
}

// pick chooses the less busy of two replicas. One of format 1 refuses any lock that has
// newer nodes, so the call after its refusal goes to a newer replica.
func (c *client) pick() *gateway {
	gateways := c.gateways
	if len(c.format1Gateways) > 0 && !c.refused && c.chance(c.format1) {
		gateways = c.format1Gateways
	}
	g, other := gateways[c.random.IntN(len(gateways))], gateways[c.random.IntN(len(gateways))]
	if other.load() < g.load() {
		return other
	}
	return g
}

func (c *client) callFor(op checker.Op, timeout time.Duration) checker.Op {
	op.Client = c.id
	op = c.pick().call(op, timeout)
	switch c.refused = op.Format1 && op.Status == http.StatusServiceUnavailable; {
	case op.Definite():
		c.failures = 0
	case !c.refused:
		time.Sleep(between(c.random, 0, 30*time.Millisecond<<min(c.failures, 3)))
		c.failures++
	}
	return op
}

func (c *client) acquire(ctx context.Context, name string) checker.Op {
	c.acquisitions++
	op := checker.Op{
		Kind: checker.Acquire, Name: name, Owner: fmt.Sprintf("c%d-%d", c.id, c.acquisitions),
		Shared: c.chance(c.crowd.shared), TTL: c.crowd.ttl(c.random),
	}
	if c.chance(c.crowd.wait) {
		op.Wait = between(c.random, time.Millisecond, c.crowd.maxWait)
	}
	var outcome checker.Op
	switch dice := c.random.IntN(100); {
	case dice < 10:
		op.Owner = keylessPrefix + op.Owner
		return c.call(op)
	case dice < 13:
		c.log.mishap("impatient-caller")
		outcome = c.callFor(op, between(c.random, time.Millisecond, 20*time.Millisecond+op.Wait/4))
		if outcome.Unknown() && c.chance(c.crowd.sleeper) {
			return outcome
		}
	case dice < 16:
		c.log.mishap("racing-duplicate")
		twin := make(chan checker.Op)
		g := c.pick()
		op.Client = c.id
		go func() { twin <- g.call(op, op.Wait+time.Second) }()
		outcome = c.call(op)
		if other := <-twin; other.Token > outcome.Token {
			outcome = other
		}
	default:
		outcome = c.call(op)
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

func (c *client) hold(ctx context.Context, lease checker.Op) {
	if c.crowd.silent {
		c.fallSilent(ctx, lease)
		return
	}
	renew := checker.Op{Kind: checker.Renew, Name: lease.Name, Token: lease.Token}
	if c.chance(c.crowd.sleeper) {
		for range c.random.IntN(5) {
			if !sleep(ctx, lease.TTL*time.Duration(20+c.random.IntN(50))/100) || c.call(renew).Status == http.StatusGone {
				return
			}
		}
		switch c.random.IntN(3) {
		case 0:
			// Others may not use this token yet: they would release it.
			c.log.mishap("vanished-holder")
			sleep(ctx, lease.TTL+500*time.Millisecond)
			return
		case 1:
			c.log.mishap("frozen-holder")
			if !sleep(ctx, lease.TTL+between(c.random, -200*time.Millisecond, 600*time.Millisecond)) {
				return
			}
			c.call(renew)
		}
	} else {
		for c.chance(c.crowd.renew) {
			c.call(renew)
		}
	}
	release := checker.Op{Kind: checker.Release, Name: lease.Name, Token: lease.Token}
	for range 4 {
		if outcome := c.call(release); outcome.Definite() {
			return
		}
	}
}
