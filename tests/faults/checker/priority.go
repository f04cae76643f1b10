package checker

import (
	"slices"
	"time"
)

// checkShownOrder wants each waiter shown with the priority that it asked for, behind any
// higher one, and behind any equal that had its place before it asked.
func (l *lock) checkShownOrder(places map[Waiter]*place) {
	for _, op := range l.ops {
		var latest time.Duration // when the last of the equals ahead first asked
		for i, w := range op.Waiters {
			attempts := l.attempts[w.Owner]
			if len(attempts) == 0 {
				continue // checkOrder reports this
			}
			if i > 0 && w.Priority != op.Waiters[i-1].Priority {
				latest = 0
			}
			switch seen := places[w].first; {
			case w.Priority != attempts[0].Priority:
				l.fail(RuleOrder, "%s asked for priority %d: %v", w.Owner, attempts[0].Priority, op)
			case i > 0 && w.Priority > op.Waiters[i-1].Priority:
				l.fail(RuleOrder, "%s is shown behind a lower priority: %v", w.Owner, op)
			case seen.Done < latest && inTurn(attempts[:sentBy(attempts, seen.Done)]):
				l.fail(RuleOrder, "%s is shown behind an equal that asked after %v: %v", w.Owner, seen, op)
			}
			latest = max(latest, attempts[0].Sent)
		}
	}
}

// isBehind reports whether a grant's turn was surely decided with a waiter's place ahead of it.
func (l *lock) isBehind(g *grant, waiter *Op, p *place) bool {
	rival := l.attempts[g.owner]
	switch {
	case rival[0].Priority > waiter.Priority:
		return false
	case rival[0].Sent > p.first.Done:
		return true
	case rival[0].Priority == waiter.Priority:
		return len(rival) == 1 && p.behind[g.owner]
	}
	// A request for several names may keep a turn while it gets the others.
	return !g.several && !fit(g.request, waiter.request()) && l.lackedRoom(g, p.first.Done)
}

// lackedRoom reports whether a grant had to follow a holder that lasted beyond the given time.
func (l *lock) lackedRoom(g *grant, at time.Duration) bool {
	return slices.ContainsFunc(l.grants, func(h *grant) bool {
		return h.token < g.token && h.conflicts(g) && h.protectedUntil() > at
	})
}

// mayBeOutranked reports whether anybody with a higher priority had asked before a wait ended.
func (l *lock) mayBeOutranked(waiter *Op) bool {
	for _, attempts := range l.attempts {
		if attempts[0].Priority > waiter.Priority && attempts[0].Sent <= waiter.Done {
			return true
		}
	}
	return false
}
