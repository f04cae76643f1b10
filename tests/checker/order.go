package checker

import (
	"slices"
	"time"
)

// PlaceLife is the least time for which a waiter keeps its place. It loses it
// only with its replica's session, whose timeout must be this plus ZooKeeper's
// syncLimit, or more.
const PlaceLife = 2 * time.Second

// place is what inspections proved about one stay in the queue.
type place struct {
	first, last *Op             // first answered, last sent
	behind      map[string]bool // owners shown further back
}

// checkOrder finds a grant that overtook a conflicting waiter. A waiter may
// give up, or lose its place and queue again, so the history must show both
// that it was ahead and that it was still in that place afterwards.
func (l *lock) checkOrder() {
	places := l.places()
	stays := map[string]int{}
	for w := range places {
		stays[w.Owner]++
	}
	for w, p := range places {
		attempts := l.attempts[w.Owner]
		if len(attempts) == 0 {
			l.fail(RuleOrder, "%s waits without having asked: %v", w.Owner, p.first)
			continue
		}
		waiter := attempts[0]
		if len(attempts) == 1 && waiter.Definite() && p.last.Sent > waiter.Done {
			l.fail(RuleOrder, "%v was answered, but still waits: %v", waiter, p.last)
		}
		grantedFromHere := len(attempts) == 1 && stays[w.Owner] == 1 && waiter.granted() && waiter.Done-waiter.Sent < PlaceLife
		for _, g := range l.grants {
			rival := l.attempts[g.owner]
			// Waiters of format 1 are shown first, even if they came after the others.
			shownInOrder := len(rival) == 1 && (rival[0].Format1 || !slices.ContainsFunc(attempts, func(op *Op) bool { return op.Format1 }))
			later := rival[0].Sent > p.first.Done || shownInOrder && p.behind[g.owner]
			if !later || g.owner == w.Owner || g.shared && waiter.Shared {
				continue
			}
			if grantedFromHere && g.earliest < waiter.Done {
				l.evidence.OrderedPairs++
			}
			switch {
			case g.first.Done < p.last.Sent:
				l.fail(RuleOrder, "%s was ahead (%v) and still waited (%v) after %v", w.Owner, p.first, p.last, g.first)
			case grantedFromHere && g.token < waiter.Token:
				l.fail(RuleOrder, "%v was ahead (%v), but came after %v", waiter, p.first, g.first)
			}
		}
	}
}

func (l *lock) places() map[Waiter]*place {
	places := map[Waiter]*place{}
	for _, op := range l.ops {
		for i, w := range op.Waiters {
			p := places[w]
			if p == nil {
				p = &place{first: op, last: op, behind: map[string]bool{}}
				places[w] = p
			}
			if op.Sent > p.last.Sent {
				p.last = op
			}
			for _, other := range op.Waiters[i+1:] {
				if !slices.ContainsFunc(op.Waiters[:i], func(ahead Waiter) bool { return ahead.Owner == other.Owner }) {
					p.behind[other.Owner] = true
				}
			}
		}
	}
	return places
}
