package checker

import (
	"net/http"
	"slices"
	"time"
)

// checkKeptPlaces finds a kept place that was lost, or overtaken by a request that came
// after it with no higher priority. Unlike checkOrder, it needs no later inspection to
// show that the place was still there: the promise says so.
func (l *lock) checkKeptPlaces() {
	for owner, attempts := range l.attempts {
		if attempts[0].Keep == 0 {
			continue
		}
		taken := l.placeTaken(owner)
		if taken == nil {
			continue
		}
		until := keptUntil(attempts)
		// Any attempt that was not refused may have turned the place into a grant.
		ungranted := until
		if i := slices.IndexFunc(attempts, func(op *Op) bool { return op.Status != http.StatusConflict }); i >= 0 {
			ungranted = min(until, attempts[i].Sent)
		}
		if len(attempts[0].Or) > 0 { // a grant of another name would not show here
			until = ungranted
		}
		granted := slices.IndexFunc(l.grants, func(g *grant) bool { return g.owner == owner })
		for i, g := range l.grants {
			asked := l.attempts[g.owner][0].Sent
			switch {
			case l.attempts[g.owner][0].Priority > attempts[0].Priority:
			case asked <= taken.Done || asked >= until || !l.inTheWay(g, attempts[0]):
			case granted >= 0 && granted < i:
				if asked < l.grants[granted].earliest {
					l.evidence.KeptTurns++
				}
			case g.first.Done < until:
				l.fail(RuleKeptPlace, "%s had a place from %v until %v, but was overtaken: %v", owner, taken, until, g.first)
			}
		}
		for _, op := range l.ops {
			if op.looked() && op.Sent > taken.Done && op.Done < ungranted && !op.showsWaiting(owner) {
				l.fail(RuleKeptPlace, "%s had a place from %v until %v, but it was gone: %v", owner, taken, ungranted, op)
				break
			}
		}
	}
}

func (o *Op) showsWaiting(owner string) bool {
	return slices.ContainsFunc(o.Waiters, func(w Waiter) bool { return w.Owner == owner })
}

// placeTaken returns the first answer which shows that an owner had a place, or nil.
func (l *lock) placeTaken(owner string) *Op {
	for _, op := range l.ops {
		if op.Owner == owner && op.Keep > 0 && op.Status == http.StatusConflict || op.showsWaiting(owner) {
			return op
		}
	}
	return nil
}

// keptUntil returns the time before which an owner's first place cannot have ended,
// except in a grant that still holds or that somebody saw.
func keptUntil(attempts []*Op) time.Duration {
	// An attempt may hang up at once. It may also be granted unseen, and that grant
	// lasts until it is undone or runs out.
	keep, givenUp := attempts[0].TTL, never
	if attempts[0].Recorded {
		keep /= 3 // it is undone that soon, so as not to be recorded as expired
	}
	for _, op := range attempts {
		// A replica that cannot make grants gives its places up, with a 503.
		if op.Keep == 0 || op.Status == http.StatusServiceUnavailable {
			givenUp = min(givenUp, op.Sent)
		} else {
			keep = min(keep, op.Keep)
		}
	}
	until := attempts[0].Sent + min(keep, PlaceLife)
	// A lone attempt that was refused in time has waited in that place, and has kept it anew.
	for i, op := range attempts {
		alone := i == len(attempts)-1 || attempts[i+1].Sent >= op.Done
		if op.Status != http.StatusConflict || !alone || i > 0 && op.Done >= until {
			break
		}
		until = op.Sent + min(op.Wait+keep, PlaceLife)
	}
	return min(until, givenUp)
}
