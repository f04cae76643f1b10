package checker

import (
	"net/http"
	"slices"
	"sort"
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

// checkOrder finds a grant that overtook a waiter to its harm. A waiter may
// give up, or lose its place and queue again, so the history must show both
// that it was ahead and that it was still in that place afterwards.
func (l *lock) checkOrder() {
	places := l.places()
	l.checkShownOrder(places)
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
		if left := leftQueue(attempts); left != nil && p.last.Sent > left.Done {
			l.fail(RuleOrder, "%v was answered, but still waits: %v", left, p.last)
		}
		// Attempts that overlap may each join in the same millisecond, and then look like one place.
		if !inTurn(attempts[:sentBy(attempts, p.first.Done)]) {
			continue
		}
		// One with Or may have had another name meanwhile, and lost it unheard.
		grantedFromHere := len(attempts) == 1 && len(waiter.Or) == 0 && stays[w.Owner] == 1 && waiter.granted() && waiter.Done-waiter.Sent < PlaceLife
		for _, g := range l.grants {
			if !l.isBehind(g, waiter, p) || !l.inTheWay(g, waiter) {
				continue
			}
			// A waiter leaves when its wait is over, and joins again if the lock has just come free.
			keptPlace := grantedFromHere && min(waiter.Done, g.first.Done) < waiter.Sent+waiter.Wait
			if keptPlace && g.earliest < waiter.Done {
				l.evidence.OrderedPairs++
				if rival := l.attempts[g.owner][0]; rival.Priority < waiter.Priority && rival.Sent <= p.first.Done {
					l.evidence.OutrankedPairs++
				}
			}
			switch {
			case g.first.Done < p.last.Sent:
				l.fail(RuleOrder, "%s was ahead (%v) and still waited (%v) after %v", w.Owner, p.first, p.last, g.first)
			case keptPlace && g.token < waiter.Token:
				l.fail(RuleOrder, "%v was ahead (%v), but came after %v", waiter, p.first, g.first)
			}
		}
	}
}

// inTheWay reports whether a grant surely left no room for a waiter.
func (l *lock) inTheWay(g *grant, waiter *Op) bool {
	if g.owner == waiter.Owner {
		return false
	}
	requests := []request{g.request, waiter.request()}
	if !fit(requests...) {
		return true
	}
	for _, h := range l.heldBeside(g) {
		if h.first.Done < l.attempts[g.owner][0].Sent && h.owner != waiter.Owner {
			requests = append(requests, h.request)
		}
	}
	return !fit(requests...)
}

// sentBy counts the attempts that had been sent by the given time.
func sentBy(attempts []*Op, by time.Duration) int {
	return sort.Search(len(attempts), func(i int) bool { return attempts[i].Sent > by })
}

// inTurn reports whether each attempt was refused before the next was sent.
func inTurn(attempts []*Op) bool {
	for i := 1; i < len(attempts); i++ {
		if before := attempts[i-1]; before.Status != http.StatusConflict || before.Done > attempts[i].Sent {
			return false
		}
	}
	return true
}

// leftQueue returns the answer after which an owner surely has no place, or nil.
func leftQueue(attempts []*Op) *Op {
	last := attempts[len(attempts)-1]
	// A place that lapses leaves its queues one by one, and a repeat cannot take over a part.
	if len(attempts) > 1 && !last.needsOnlyThis() {
		return nil
	}
	// A repeat that is shed may leave the place of an earlier attempt.
	shed := last.Status == http.StatusTooManyRequests && len(attempts) == 1
	granted := last.NewGrant() || last.Status == grantedElsewhere && !last.Replayed
	if shed || inTurn(attempts) && (granted || last.Status == http.StatusConflict && last.Keep == 0) {
		return last
	}
	return nil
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
