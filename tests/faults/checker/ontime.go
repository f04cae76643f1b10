package checker

import (
	"net/http"
	"slices"
	"sort"
	"time"
)

// A replica deletes a holder's node once it has known it for a TTL, if it is
// running and reaches a quorum. The history itself shows when that was so: the
// replica answered one inspection after another, each of which takes a quorum
// write. The allowance runs only during such a stretch, so it grows with an outage
// or a starved processor, and with nothing else.
const (
	// Allowance is how long a stretch must last. After an election, ZooKeeper
	// alone would take a whole TTL, which is a second at the least.
	Allowance = 750 * time.Millisecond
	// stretchReads is how many inspections in a row it must have. Ending a lease
	// takes as many round trips as one or two, and may have to be repeated.
	stretchReads = 8
	// stretchGap is the longest time between two of their answers.
	stretchGap = 300 * time.Millisecond
)

// Expiry is the end of a silent holder that the rule on-time judged.
type Expiry struct {
	// Late runs from when the lease fell due to the first answer that showed it
	// gone, so it includes the time that it took to notice.
	Late time.Duration
	// Outage is set if the replica did not serve steadily from the moment when the
	// lease fell due. Late then counts from when it began to.
	Outage bool
	// Election is set if one may have restarted ZooKeeper's own count.
	Election bool
}

// duty is one replica's obligation to end a lease.
type duty struct {
	learnt *Op           // the answer which shows that it knew the holder's node
	due    time.Duration // a TTL later
	start  time.Duration // of the first stretch of service from then on
	limit  time.Duration // the end of the allowance
	lapses time.Duration // from here on, the node or the replica may be another
}

// checkOnTime finds a silent holder that outlived a replica's duty to end it.
func (l *lock) checkOnTime(x *index) {
	for _, g := range l.grants {
		if g.released <= g.first.Done+g.ttl && g.last.Sent <= g.first.Done+g.ttl {
			continue
		}
		if g.deadline < g.released && g.finished == never {
			l.evidence.SilentHolders++
		}
		gone := l.seenGone(g)
		d, found := l.earliestDuty(g, gone, x)
		switch {
		case !found:
		case g.last.Sent > d.limit:
			l.fail(RuleOnTime, "token %d fell due at %v, a TTL after %v; that replica served from %v to %v, yet it was still held: %v",
				g.token, d.due, d.learnt, d.start, d.limit, g.last)
		case gone <= d.limit && gone < g.released:
			l.evidence.Expiries = append(l.evidence.Expiries, Expiry{
				Late: max(gone-d.start, 0), Outage: d.start > d.due,
				Election: slices.ContainsFunc(x.faults, func(f *Op) bool {
					return f.Effect == Election && f.Sent < d.start && f.Done > d.learnt.Done
				}),
			})
		}
	}
}

// seenGone returns when an answer first showed that the holder had gone.
func (l *lock) seenGone(g *grant) time.Duration {
	for _, op := range l.ops {
		if op.denies(g) || op.NewGrant() && op.Token > g.token && (!op.Shared || !g.shared) {
			return op.Done
		}
	}
	return never
}

// earliestDuty returns the duty with the earliest limit, among those that lasted
// until that limit or until the holder was gone.
func (l *lock) earliestDuty(g *grant, gone time.Duration, x *index) (best duty, found bool) {
	var renewals []*Op // any attempt with the holder's key may renew it, until it is revoked
	revoked := l.seenRevoked(g)
	for _, op := range l.ops {
		if op.concerns(g) && op.Sent <= revoked && op.Status != http.StatusTooManyRequests {
			renewals = append(renewals, op)
		}
	}
	for _, op := range l.ops {
		ttl := g.longestTTL(op.Done)
		if op.showsFinished(g) {
			ttl = g.keep()
		}
		d := duty{learnt: op, due: op.Done + ttl + ttl/1000}
		if found && d.due+Allowance >= best.limit {
			break
		}
		wrote := op.leased() && op.Token == g.token // a finish also succeeds if it finds its work done
		if op.listed || op.Kind == sighting || !wrote && !op.shows(g.token) {
			continue
		}
		if d.lapses = lapse(op, renewals, x.faults); d.lapses <= min(d.due, gone) {
			continue
		}
		d.start, d.limit = stretch(x.reads[op.Replica], d.due)
		if d.limit != never && d.lapses > min(d.limit, gone) && (!found || d.limit < best.limit) {
			best, found = d, true
		}
	}
	return best, found
}

// concerns reports whether the call could have written the holder's node.
func (o *Op) concerns(g *grant) bool {
	return (o.Kind == Renew || o.Kind == Finish) && o.Token == g.token || o.Kind == Acquire && o.Owner == g.owner
}

// lapse returns the earliest time at which a renewal may have replaced the node that
// a replica learnt of, or a restart may have made the replica forget it.
func lapse(learnt *Op, renewals, faults []*Op) time.Duration {
	at := never
	for _, op := range renewals {
		if op != learnt && (op.Unknown() || op.Done >= learnt.Sent) {
			at = min(at, op.Sent)
		}
	}
	for _, f := range faults {
		if f.Effect == Restart && f.Replica == learnt.Replica && f.Done >= learnt.Sent {
			at = min(at, f.Sent)
		}
	}
	return at
}

// stretch finds the first stretch of service that begins no sooner than from. Its
// limit is never if there is none.
func stretch(reads []*Op, from time.Duration) (start, limit time.Duration) {
	start, limit = from, from
	count := 0
	for _, op := range reads[sort.Search(len(reads), func(i int) bool { return reads[i].Done >= from }):] {
		switch {
		case op.Done-limit > stretchGap:
			start, limit, count = op.Done, op.Done, 0
		case op.Sent >= limit:
			if limit, count = op.Done, count+1; count >= stretchReads && limit-start >= Allowance {
				return start, limit
			}
		}
	}
	return start, never
}
