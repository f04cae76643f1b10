package queue

import (
	"context"
	"slices"
	"time"

	"example.com/zklock/zkstore/internal/layout"
	"example.com/zklock/zkstore/internal/zk/wire"
)

// decision is what to do with the first waiter that wants a turn.
type decision int

const (
	// putOff waits for a report, a listing or a watch, which will wake the local queue.
	putOff decision = iota
	// call gives it its turn.
	call
	// seemsBlocked rests on holders or places that may have gone a moment ago.
	seemsBlocked
	// isBlocked rests on somebody who was in its way after it came.
	isBlocked
)

// callWaiters gives their turn to the waiters that nobody is in the way of, and watches
// what stops the next. Whoever is behind that one is stopped too.
func (l *local) callWaiters(ctx context.Context) error {
	l.watches.ahead = watched{}
	l.watches.queue = watched{}
	if l.view.freshness == invalid {
		return nil
	}
	for at, w := range l.waiters {
		if !w.wantsTurn() {
			continue
		}
		decided, strict, err := l.decide(ctx, w)
		if decided == seemsBlocked || decided == isBlocked {
			l.block(l.waiters[at:], decided)
		}
		if decided != call || !l.mayCall(w, strict) {
			return err
		}
		if l.view.anyGrant == wire.AnyVersion || !strict && l.view.strictGrant == wire.AnyVersion {
			return l.skipAnyVersion(ctx)
		}
		if l.view.mayBePassed(w) {
			l.view.outdate(holdsUpTurn)
			l.due = l.queueDue()
			return nil
		}
		if !w.place.claimTurn() {
			return nil // its request will say what came of the turn that it has elsewhere
		}
		w.becomeCalled(l.newTurn(w, strict, nil))
	}
	l.watches.holders = watched{}
	return nil
}

// block spares a waiter whose time is up any doubt, since it will be refused at once.
func (l *local) block(waiters []*waiter, decided decision) {
	now := time.Now()
	for _, w := range waiters {
		if w.state == queued && (decided == isBlocked || now.Before(w.place.until)) {
			w.becomeBlocked()
		}
	}
}

// decide applies the grant rule, and renews whatever part of the view the verdict rests on.
func (l *local) decide(ctx context.Context, w *waiter) (decided decision, strict bool, err error) {
	v := &l.view
	for listed := false; ; listed = true {
		verdict, known, err := l.judge(ctx, w)
		if !known {
			return putOff, false, err
		}
		switch verdict.Obstacle {
		case layout.PlaceAhead:
			l.watches.holders = watched{}
			return isBlocked, false, nil
		case layout.GivingWay:
			return putOff, false, nil
		default:
		}
		strict = isStrict(w, verdict)
		lacksGrants := v.holdersAreStale || !strict && !v.knowsStrictGrant
		switch {
		case lacksGrants && l.granting > 0:
			return putOff, strict, nil
		case lacksGrants:
		case verdict.Obstacle == layout.NoObstacle:
			return call, strict, nil
		case l.hasRepeatInFlight(w):
			return putOff, strict, nil
		case layout.IndexOfAttempt(w.node.Terms, v.Holders) >= 0:
			v.forgetHolders()
			w.becomeDismissed(ErrRepeatHolds)
			return putOff, strict, nil
		case listed || l.watches.holders.holds() || l.granting == len(v.Holders) && l.granting > 0:
			if l.mayCountTwice(verdict) {
				return seemsBlocked, strict, nil
			}
			return isBlocked, strict, nil
		case !l.isDue(v.quietUntil):
			return seemsBlocked, strict, nil
		}
		if renewed, err := l.watchHolders(ctx, strict); !renewed && lacksGrants {
			return putOff, strict, err
		} else if !renewed {
			return seemsBlocked, strict, err
		}
	}
}

// judge returns a verdict whose place ahead, if it names one, exists and is watched.
func (l *local) judge(ctx context.Context, w *waiter) (verdict layout.Verdict, known bool, err error) {
	// Beyond this many places that have gone, a new listing is cheaper.
	for range 7 + len(l.view.Waiters)/32 {
		position, _ := l.view.position(w.node)
		verdict = l.view.Judge(w.node.Terms, position)
		if verdict.Ahead < 0 {
			return verdict, true, nil
		}
		exists, err := l.watchPlace(ctx, verdict.Ahead)
		if exists && err == nil && (verdict.Obstacle == layout.Limit && position > 1 || verdict.Obstacle == layout.GivingWay) {
			err = l.watchQueue(ctx)
		}
		if exists {
			return verdict, err == nil, err
		}
	}
	l.listQueueAtOnce()
	return verdict, false, nil
}

func (l *local) hasRepeatInFlight(w *waiter) bool {
	return w.node.Key != "" && l.granting > 0 &&
		slices.ContainsFunc(l.waiters, func(other *waiter) bool { return other.grant != nil && other.node.Repeats(w.node.Terms) })
}

// mayCountTwice reports whether a limit may seem reached only because places in the view
// have become holders in it.
func (l *local) mayCountTwice(verdict layout.Verdict) bool {
	return verdict.Obstacle == layout.Limit && l.view.freshness >= changed &&
		verdict.Ahead+1 < verdict.Crowd.Limit && len(l.view.Holders) < verdict.Crowd.Limit
}
