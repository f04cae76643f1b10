package checker

import (
	"net/http"
	"slices"
	"time"
)

// lingering is how long ZooKeeper alone may keep a holder or a kept place beyond its time.
const lingering = 2 * time.Second

// claim is a time in which a request may have held the lock, or stood in its queue.
type claim struct {
	request
	from, to time.Duration
}

// rivals is all that may have been ahead of a waiter.
type rivals struct {
	waiting []claim // requests that a grant or a refusal ends
	// blocking has the holders, the blocks, the kept places, and the requests for several names,
	// which may be waiting for another.
	blocking []claim
}

// checkWaits finds a waiter for which nothing happened for a whole bound, although
// there was room.
func (l *lock) checkWaits(x *index) {
	for _, attempts := range l.attempts {
		for i, op := range attempts {
			// A repeat may take its place, or its grant.
			alone := inTurn(attempts[:i+1]) && sentBy(attempts, op.Done) == i+1
			if op.Wait <= x.bound || len(op.Also) > 0 || !alone {
				continue
			}
			for _, p := range x.quiet {
				l.checkWait(op, p, x.bound)
			}
		}
	}
}

// checkWait judges the part of a wait that lies in one period. Each bound begins when the
// waiter arrives, a rival leaves the queue, or room comes free.
func (l *lock) checkWait(waiter *Op, p Period, bound time.Duration) {
	arrived := max(waiter.Sent, p.From)
	if arrived > waiter.Done || arrived+bound > min(waiter.Sent+waiter.Wait, p.To) {
		return
	}
	l.evidence.QuietWaits++
	until := min(waiter.Done, waiter.Sent+waiter.Wait, p.To)
	if arrived+bound >= until {
		return
	}
	// It has a bound in which to join the queue. Whoever comes later is no excuse.
	joined := arrived + bound
	if l.mayBeOutranked(waiter) { // by one who may in turn be waiting for anybody
		joined = never
	}
	ahead := l.rivalsOf(waiter, joined, p.Healed)
	starts := []time.Duration{arrived}
	for _, c := range slices.Concat(ahead.waiting, ahead.blocking) {
		starts = append(starts, c.to)
	}
	slices.Sort(starts)
	for _, from := range starts {
		if to := from + bound; from >= arrived && to < until && !ahead.excuse(waiter.request(), from, to) {
			l.fail(RuleProgress, "left waiting although there was room, from %v to %v: %v", from, to, waiter)
			return
		}
	}
}

// excuse reports whether, between the two times, a rival had its turn, or the head of
// the queue may have had no room.
func (r rivals) excuse(waiter request, from, to time.Duration) bool {
	var inTheWay []request
	for _, c := range r.blocking {
		if c.from <= to && c.to > from {
			inTheWay = append(inTheWay, c.request)
		}
	}
	lacksRoom := func(head request) bool { return !fit(append(inTheWay, head)...) }
	return lacksRoom(waiter) || slices.ContainsFunc(r.waiting, func(c claim) bool {
		return c.from <= to && c.to > from && (c.to <= to || lacksRoom(c.request))
	})
}

// rivalsOf gathers the claims of the other owners that first asked by the given time.
// An election restarts ZooKeeper's counts, so none is taken to begin before healed.
func (l *lock) rivalsOf(waiter *Op, by, healed time.Duration) (r rivals) {
	isRival := func(owner string) bool { return owner != waiter.Owner && l.attempts[owner][0].Sent <= by }
	for owner, attempts := range l.attempts {
		if !isRival(owner) {
			continue
		}
		for _, op := range attempts {
			r.waiting = append(r.waiting, claim{op.request(), op.Sent, op.Done})
			if c, blocks := blockingClaim(op, healed); blocks {
				r.blocking = append(r.blocking, c)
			}
		}
	}
	for _, g := range l.grants {
		if !isRival(g.owner) {
			continue
		}
		granted := g.earliest
		if g.answer != nil {
			granted += g.answer.Waited
		}
		r.blocking = append(r.blocking, claim{g.request, granted, l.surelyGone(g, healed)})
	}
	for _, hold := range l.records {
		if hold.block != nil && hold.asked.Sent <= by {
			r.blocking = append(r.blocking, claim{hold.request, hold.endsFrom(), hold.block.cleared})
		}
	}
	return r
}

// blockingClaim says when an attempt may have been in the way, apart from any grant that
// an answer showed.
func blockingClaim(op *Op, healed time.Duration) (c claim, blocks bool) {
	c = claim{op.request(), op.Sent, op.Done}
	switch {
	case op.Unknown(): // it may hold unseen
		c.to = max(op.Done, healed) + max(op.TTL, op.Keep) + lingering
	case op.Keep > 0 && op.Status == http.StatusConflict:
		c.to = max(op.Done, healed) + op.Keep + lingering
	case len(op.Also) == 0:
		return c, false
	}
	return c, true
}

// surelyGone returns when a holder was released or seen to be gone, or else must have expired.
func (l *lock) surelyGone(g *grant, healed time.Duration) time.Duration {
	renewed, gone := max(g.first.Done, healed), l.seenGone(g)
	for _, op := range l.ops {
		switch {
		case op.concerns(g) && op.mayHaveWorked():
			renewed = max(renewed, op.Done)
		case op.Kind == Release && op.Token == g.token && op.succeeded():
			gone = min(gone, op.Done)
		}
	}
	return min(gone, renewed+g.longestSession(never)+lingering)
}
