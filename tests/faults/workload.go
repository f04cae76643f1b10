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

// A name is given up after so many calls or so long. That keeps Porcupine's
// search small, and an unknown outcome from excusing 409s for ever.
const (
	callsPerName = 300
	nameLife     = 5 * time.Second
)

// temper is how a crowd's clients behave. Chances are in per cent.
type temper struct {
	label           string
	crowds, clients int
	think           time.Duration // the longest pause between two actions
	look, stale     int           // chances to inspect, or use an old token, and not acquire
	wait, shared    int           // chances for an acquisition
	maxWait         time.Duration
	sleeper         int // chance that a holder freezes, vanishes or holds for long
}

// tempers has only as many clients as the wanted answers a second call for:
// on a slow machine, more would starve the servers that are trying to restart.
func tempers(rate float64) []temper {
	brisk := min(max(int(rate/50), 3), 20)
	return []temper{
		// Leases run out here, and race with faults.
		{label: "sleepy", crowds: 4, clients: 4, think: 200 * time.Millisecond, look: 35, stale: 10, wait: 50, shared: 30, maxWait: 3 * time.Second, sleeper: 35},
		// Queues form here, and are looked at often enough to prove their order.
		{label: "queue", crowds: 1, clients: 8, think: 5 * time.Millisecond, look: 50, stale: 5, wait: 85, shared: 40, maxWait: 500 * time.Millisecond},
		// Nobody sleeps here, so these crowds supply the volume.
		{label: "brisk", crowds: brisk, clients: 5, look: 64, stale: 30, wait: 20, shared: 25, maxWait: 100 * time.Millisecond},
	}
}

// crowd is a few clients that fight over one name at a time.
type crowd struct {
	temper
	prefix string

	mu     sync.Mutex
	name   string
	serial int
	calls  int
	since  time.Time
	tokens []int64 // granted on this name, after the last of the name before
}

func (c *crowd) currentName() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.calls++; c.calls > callsPerName || time.Since(c.since) > nameLife {
		c.serial++
		c.name, c.calls, c.since = fmt.Sprintf("%s/%d", c.prefix, c.serial), 0, time.Now()
		c.tokens = c.tokens[max(len(c.tokens)-1, 0):]
	}
	return c.name
}

func (c *crowd) remember(token int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.tokens = append(c.tokens, token)
}

// oldToken is one of the latest that a holder has finished with.
func (c *crowd) oldToken(random *rand.Rand) int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.tokens) == 0 {
		return 1
	}
	return c.tokens[len(c.tokens)-1-random.IntN(min(len(c.tokens), 3))]
}

// runWorkload returns once ctx has ended and every call is over.
func runWorkload(ctx context.Context, cfg Config, gateways []*gateway, log *recorder) {
	var clients sync.WaitGroup
	id := 0
	for _, t := range tempers(float64(cfg.MinAnswers) / cfg.Duration.Seconds()) {
		for i := range t.crowds {
			shared := &crowd{temper: t, prefix: fmt.Sprint(t.label, i)}
			for range t.clients {
				id++
				c := &client{id: id, crowd: shared, gateways: gateways, log: log, random: rand.New(rand.NewPCG(cfg.Seed, uint64(id)))}
				clients.Go(func() { c.run(ctx) })
			}
		}
	}
	clients.Wait()
}

type client struct {
	id           int
	crowd        *crowd
	gateways     []*gateway
	log          *recorder
	random       *rand.Rand
	acquisitions int
	failures     int // in a row
}

func (c *client) chance(percent int) bool { return c.random.IntN(100) < percent }

// between picks a whole number of milliseconds.
func between(random *rand.Rand, least, most time.Duration) time.Duration {
	return (least + time.Duration(random.Int64N(int64(most-least)+1))).Truncate(time.Millisecond)
}

func (c *client) run(ctx context.Context) {
	for ctx.Err() == nil {
		name := c.crowd.currentName()
		switch dice := c.random.IntN(100); {
		case dice < c.crowd.look:
			c.call(checker.Op{Kind: checker.Inspect, Name: name})
		case dice < c.crowd.look+c.crowd.stale:
			kind := checker.Renew
			if c.chance(50) {
				kind = checker.Release
			}
			c.call(checker.Op{Kind: kind, Name: name, Token: c.crowd.oldToken(c.random)})
		default:
			if lease := c.acquire(ctx, name); lease.Status == http.StatusOK {
				c.hold(ctx, lease)
				c.crowd.remember(lease.Token)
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

func (c *client) callFor(op checker.Op, timeout time.Duration) checker.Op {
	g := c.gateways[c.random.IntN(len(c.gateways))]
	if other := c.gateways[c.random.IntN(len(c.gateways))]; other.load() < g.load() {
		g = other
	}
	op.Client = c.id
	if op = g.call(op, timeout); op.Definite() {
		c.failures = 0
	} else {
		time.Sleep(between(c.random, 0, 30*time.Millisecond<<min(c.failures, 3)))
		c.failures++
	}
	return op
}

func (c *client) acquire(ctx context.Context, name string) checker.Op {
	c.acquisitions++
	op := checker.Op{
		Kind: checker.Acquire, Name: name, Owner: fmt.Sprintf("c%d-%d", c.id, c.acquisitions),
		Shared: c.chance(c.crowd.shared), TTL: time.Duration(2+c.random.IntN(5)) * 500 * time.Millisecond,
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
		g := c.gateways[c.random.IntN(len(c.gateways))]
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
	} else if c.chance(25) {
		c.call(renew)
	}
	release := checker.Op{Kind: checker.Release, Name: lease.Name, Token: lease.Token}
	for range 4 {
		if outcome := c.call(release); outcome.Definite() {
			return
		}
	}
}
