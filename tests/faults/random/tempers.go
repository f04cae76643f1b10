package random

import (
	"math/rand/v2"
	"time"
)

// longWait is well above the bound of the rule progress.
const longWait = 12 * time.Second

// largeLimit is more than a crowd can fill.
const largeLimit = 1000

// These list the replicas that clients call. One that is listed more often gets more calls.
var (
	nearest    = []int{0}
	near       = []int{0, 1}
	distant    = []int{2, 3}
	farthest   = []int{3}
	anywhere   = []int{0, 1, 2, 3}
	mostlyNear = []int{0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 2, 2, 3}
)

// defaultReplicas takes turns with and without the distant ones. A distant waiter slows its
// whole queue, which then proves little about order and limits.
func defaultReplicas(now time.Duration) []int {
	if now/nameLife%2 == 0 {
		return near
	}
	return mostlyNear
}

// temper is how a crowd's clients behave. Chances are in per cent.
type temper struct {
	label           string
	crowds, clients int
	think           time.Duration // the longest pause between two actions
	replicas        []int         // defaultReplicas, if it is not set
	guests          *temper       // more clients on the same names, with their own ways

	// nameCalls, if it is set, is the only limit on the use of a name.
	nameCalls int
	// unhushed is set on the few clients that the rule progress needs most.
	unhushed bool
	// operated is set if operators look for the crowd's blocked locks, and clear them.
	operated bool

	// These are the chances to do something other than acquire: to inspect, to wait
	// for a change, to list, to use an old token, or to read recorded holds.
	look, watch, list, stale, recall int

	wait, shared int // chances for an acquisition
	maxWait      time.Duration
	patient      bool // every acquisition waits for longWait
	ttl          func(*rand.Rand) time.Duration
	renew        int           // chance that a holder who is awake renews, and then again
	sleeper      int           // chance that a holder freezes, vanishes or holds for long
	silent       bool          // every holder falls silent, and watches its own lease end
	restless     bool          // every holder renews without a pause, until it is stopped
	abandon      int           // chance that a holder leaves its lease to run out, and goes on at once
	dwell        time.Duration // the longest that a holder who is awake does nothing

	limit    int  // the chance that a shared acquisition has max_holders
	large    bool // that limit is largeLimit, and not from 1 to 5
	also     int  // that an acquisition is of several names; the crowd then has four
	keep     int  // that it keeps its place
	lengthen int  // that a renewal does so
	revoke   int  // that a holder is revoked, by itself or by one who inspects it
	evict    int  // that one who inspects a holder, and does not revoke it, releases it
	keyed    int  // that a release has a key

	priority int // the chance that an acquisition picks one of the priorities
	or       int // that it asks for one of two or three names; the crowd then has three

	history int // the chance that an acquisition asks for history, while the quota allows
	block   int // that an exclusive one of those has block_on
	finish  int // that a holder releases with keep_seconds
}

// tempers spreads the callers that never pause over the brisk and busy crowds.
func tempers(callers int) []temper {
	const ms = time.Millisecond
	brisk := max(callers/40, 2)
	return []temper{
		// Leases run out here, and race with faults.
		{label: "sleepy", crowds: 4, clients: 4, replicas: anywhere, think: 200 * ms, look: 25, watch: 10, list: 5, stale: 10,
			wait: 50, shared: 30, maxWait: 3 * time.Second, ttl: shortTTL, renew: 25, sleeper: 35,
			limit: 50, keep: 15, lengthen: 25, revoke: 15, keyed: 40, history: 60, recall: 8, finish: 10},
		// Nobody contends here, so often only one replica knows of a lease.
		{label: "silent", crowds: 24, clients: 1, replicas: anywhere, shared: 20, ttl: silentTTL, renew: 30, silent: true,
			limit: 50, also: 15, lengthen: 50, revoke: 15, history: 50, block: 50, finish: 15},
		// Queues form here, and are looked at often enough to prove their order.
		{label: "queue", crowds: 1, clients: 8, think: 5 * ms, look: 40, watch: 8, list: 2, stale: 5,
			wait: 85, shared: 40, maxWait: 500 * ms, ttl: shortTTL, renew: 20, history: 50, recall: 3},
		// Every kind of call races with every other here.
		{label: "brisk", crowds: brisk, clients: 5, look: 35, watch: 5, list: 1, stale: 20,
			wait: 20, shared: 25, maxWait: 100 * ms, ttl: commonTTL, renew: 25,
			limit: 20, lengthen: 15, revoke: 5, keyed: 15, history: 30, recall: 2},
		// Most tries succeed here, so these crowds fill the batches.
		{label: "busy", crowds: max(callers-5*brisk, 0), clients: 1, replicas: nearest, look: 45, stale: 10,
			wait: 10, shared: 10, maxWait: 100 * ms, ttl: commonTTL, renew: 45, history: 5},
		// Differing limits, plain readers and a few writers meet on one name here.
		{label: "semaphore", crowds: 1, clients: 7, think: 5 * ms, look: 20, watch: 3, list: 1, stale: 3,
			wait: 70, shared: 95, maxWait: 300 * ms, ttl: shortTTL, renew: 25, sleeper: 2, dwell: 60 * ms,
			limit: 80, keep: 15, lengthen: 20, revoke: 5, keyed: 30, history: 60, recall: 4, finish: 2},
		// Grants of one, two and three names overlap here, and ask in every order.
		{label: "several", crowds: 2, clients: 4, think: 10 * ms, look: 30, watch: 3, list: 1, stale: 5,
			wait: 70, shared: 30, maxWait: 300 * ms, ttl: shortTTL, renew: 35, sleeper: 2, dwell: 20 * ms,
			limit: 50, also: 75, keep: 20, lengthen: 20, revoke: 8, keyed: 30, history: 60, recall: 4, finish: 1},
		// Waits are shorter than the queue here, so most grants take several attempts.
		{label: "kept", crowds: 1, clients: 6, think: 10 * ms, look: 30, watch: 3, stale: 3,
			wait: 80, shared: 20, maxWait: 60 * ms, ttl: shortTTL, renew: 15, dwell: 50 * ms,
			keep: 75, revoke: 3, keyed: 30, history: 60, recall: 3},
		// Priorities pass waiters and kept places here, from every distance.
		{label: "ranked", crowds: 1, clients: 6, think: 20 * ms, look: 45, watch: 3, stale: 2,
			wait: 90, shared: 20, maxWait: 600 * ms, ttl: shortTTL, renew: 15, dwell: 40 * ms, keep: 20, priority: 100, history: 20,
			guests: &temper{clients: 2, replicas: anywhere, think: 400 * ms, look: 20, patient: true, shared: 20, ttl: shortTTL, priority: 100}},
		// They do so among grants of several names here.
		{label: "tangled", crowds: 1, clients: 4, replicas: mostlyNear, think: 40 * ms, look: 35, stale: 2,
			wait: 85, shared: 20, maxWait: 400 * ms, ttl: shortTTL, renew: 15, dwell: 30 * ms, also: 65, keep: 20, priority: 100},
		// Most callers take any of a few names here, which are too few for them, and now and then blocked.
		{label: "either", crowds: 1, clients: 7, think: 20 * ms, look: 35, watch: 3, stale: 3, recall: 2,
			wait: 70, shared: 20, maxWait: 300 * ms, ttl: shortTTL, renew: 20, sleeper: 2, dwell: 100 * ms,
			or: 80, priority: 25, keep: 15, lengthen: 15, keyed: 30, history: 50, block: 20,
			guests: &temper{clients: 2, replicas: anywhere, think: 400 * ms, patient: true, shared: 20, ttl: shortTTL, or: 70}},
		// Holders fail, vanish and freeze here, and block their locks. Others try, or wait for the operators.
		{label: "guarded", crowds: 2, clients: 3, replicas: anywhere, operated: true, unhushed: true, think: 150 * ms,
			look: 15, watch: 5, list: 2, stale: 10, recall: 10, wait: 50, shared: 15, maxWait: time.Second, ttl: shortTTL,
			renew: 20, sleeper: 12, dwell: 50 * ms, limit: 50, also: 20, keep: 15, lengthen: 10, revoke: 8, keyed: 40,
			history: 85, block: 85, finish: 12,
			guests: &temper{clients: 1, think: 500 * ms, patient: true, shared: 20, ttl: shortTTL, history: 70}},
		// Holders fail in quick succession here, beside their waiters, and whoever sees a block clears it.
		{label: "failing", crowds: 1, clients: 5, replicas: near, think: 20 * ms, look: 35, watch: 3, stale: 5, recall: 3,
			wait: 75, shared: 30, maxWait: 150 * ms, ttl: shortTTL, renew: 15, dwell: 20 * ms, keep: 15, keyed: 30,
			history: 85, block: 85},
		// Long waits stand behind short ones that end on the farthest replica. A name outlasts
		// many faults, so whatever they leave in its queue is still there when all is quiet.
		{label: "patient", crowds: 3, clients: 2, replicas: anywhere, nameCalls: callsPerName, unhushed: true, think: 300 * ms,
			patient: true, shared: 20, ttl: shortTTL, renew: 20, dwell: 600 * ms, history: 50, finish: 10,
			guests: &temper{clients: 2, replicas: farthest, think: 500 * ms, wait: 100, maxWait: 1500 * ms, ttl: shortTTL}},
		// Near callers keep a large semaphore busy, and distant ones must get in between them.
		{label: "large", crowds: 1, clients: 4, replicas: nearest, nameCalls: 1500, unhushed: true, think: 60 * ms, look: 3,
			shared: 100, limit: 100, large: true, abandon: 50, ttl: shortTTL,
			guests: &temper{clients: 2, replicas: distant, think: 500 * ms, look: 20, patient: true,
				shared: 100, limit: 100, large: true, ttl: shortTTL}},
		// A distant operator inspects, revokes and releases a holder that never stops renewing.
		{label: "restless", crowds: 2, clients: 1, replicas: nearest, nameCalls: callsPerName, unhushed: true, restless: true, ttl: commonTTL,
			guests: &temper{clients: 1, replicas: distant, think: 300 * ms, look: 100, revoke: 40, evict: 70}},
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
