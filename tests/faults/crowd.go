package faults

import (
	"fmt"
	"math/rand/v2"
	"sync"
	"time"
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

	// These are the chances to do something other than acquire: to inspect, to wait
	// for a change, to list, or to use an old token.
	look, watch, list, stale int

	wait, shared int // chances for an acquisition
	maxWait      time.Duration
	ttl          func(*rand.Rand) time.Duration
	renew        int   // chance that a holder who is awake renews, and then again
	sleeper      int   // chance that a holder freezes, vanishes or holds for long
	silent       bool  // every holder falls silent, and watches its own lease end
	format1      []int // see evenly
}

// In a mixed fleet, each name draws from one of these its chance that a call goes to
// a replica of format 1. An even split alone would mostly get their 503s.
var (
	evenly    = []int{5, 50, 95}
	mostlyNew = []int{0, 0, 0, 0, 0, 0, 0, 0, 0, 5, 5, 50}
)

// tempers spreads the callers that never pause over the last two kinds of crowd.
func tempers(callers int) []temper {
	const ms = time.Millisecond
	brisk := max(callers/40, 2)
	return []temper{
		// Leases run out here, and race with faults.
		{label: "sleepy", crowds: 4, clients: 4, think: 200 * ms, look: 25, watch: 10, list: 5, stale: 10,
			wait: 50, shared: 30, maxWait: 3 * time.Second, ttl: shortTTL, renew: 25, sleeper: 35, format1: evenly},
		// Nobody contends here, so often only one replica knows of a lease.
		{label: "silent", crowds: 24, clients: 1, shared: 20, ttl: silentTTL, renew: 30, silent: true, format1: mostlyNew},
		// Queues form here, and are looked at often enough to prove their order.
		{label: "queue", crowds: 1, clients: 8, think: 5 * ms, look: 40, watch: 8, list: 2, stale: 5,
			wait: 85, shared: 40, maxWait: 500 * ms, ttl: shortTTL, renew: 20, format1: evenly},
		// Every kind of call races with every other here.
		{label: "brisk", crowds: brisk, clients: 5, look: 35, watch: 5, list: 1, stale: 20,
			wait: 20, shared: 25, maxWait: 100 * ms, ttl: commonTTL, renew: 25, format1: evenly},
		// Most tries succeed here, so these crowds fill the batches.
		{label: "busy", crowds: max(callers-5*brisk, 0), clients: 1, look: 25, stale: 10,
			wait: 10, shared: 10, maxWait: 100 * ms, ttl: commonTTL, renew: 45, format1: mostlyNew},
	}
}

// shortTTL is as often a round number as not, so that leases both share sessions and do not.
func shortTTL(random *rand.Rand) time.Duration {
	ttl := between(random, time.Second, 3*time.Second)
	if random.IntN(2) == 0 {
		return ttl.Round(time.Second)
	}
	return ttl
}

// silentTTL is mostly long enough to span an election, and to tell a replica's
// expiry from ZooKeeper's after it.
func silentTTL(random *rand.Rand) time.Duration { return between(random, time.Second, 6*time.Second) }

// commonTTL is mostly the default, as callers would jitter it. Only leases with
// much the same TTL can share a batch.
func commonTTL(random *rand.Rand) time.Duration {
	switch dice := random.IntN(100); {
	case dice < 1:
		return shortTTL(random)
	case dice < 30:
		return between(random, 10*time.Second, 10200*time.Millisecond)
	}
	return 10 * time.Second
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

// current returns the name, and its chance that a call goes to a replica of format 1.
func (c *crowd) current(random *rand.Rand) (name string, format1 int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.name == "" {
		c.serial = random.IntN(len(c.format1)) // so that the crowds are out of step
	}
	if c.calls++; c.calls > callsPerName || time.Since(c.since) > nameLife {
		c.serial++
		c.name, c.calls, c.since = fmt.Sprintf("%s/%d", c.prefix, c.serial), 0, time.Now()
		c.tokens = c.tokens[max(len(c.tokens)-1, 0):]
	}
	return c.name, c.format1[c.serial%len(c.format1)]
}

// moveOn gives a name up early, unless the crowd has left it already.
func (c *crowd) moveOn(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.name == name {
		c.calls = callsPerName
	}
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
