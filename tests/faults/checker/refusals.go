package checker

import (
	"net/http"
	"slices"
)

// refusalClaims splits a 409 in two, since its holders may be read after the
// instant at which it was refused.
func (l *lock) refusalClaims(op *Op) []step {
	var steps []step
	if len(op.Holders) > 0 {
		steps = append(steps, step{op, "409 shows", func(s state) (bool, state) { return s.holdsAll(op.Holders), s }})
	}
	// A refusal of several names, or of a choice among them, is left to unexplainedRefusals.
	if !op.needsOnlyThis() || l.showsCause(op) {
		return steps
	}
	others := l.mayBeQueued(op)
	if !fit(append(others, op.request())...) {
		l.evidence.ExcusedRefusals++
		return steps
	}
	return append(steps, step{op, "409", func(s state) (bool, state) {
		requests := append(slices.Clip(others), op.request())
		for _, g := range s.holders {
			requests = append(requests, g.request)
		}
		return !fit(requests...), s
	}})
}

// showsCause reports whether a 409 has a block, or holders that leave no room for its request.
func (l *lock) showsCause(refused *Op) bool {
	if refused.BlockedBy != nil {
		return true
	}
	requests := []request{refused.request()}
	for _, h := range refused.Holders {
		if g := l.byToken[h.Token]; g != nil {
			requests = append(requests, g.request)
		}
	}
	return !fit(requests...)
}

// mayBeQueued returns the requests that may have had a node during the refused call,
// as waiters, as holders that nobody saw, or as a block that was cleared before it was read.
func (l *lock) mayBeQueued(refused *Op) (requests []request) {
	for _, r := range l.records {
		if r.block != nil && r.endsFrom() <= refused.Done && r.block.cleared >= refused.Sent {
			requests = append(requests, r.request)
		}
	}
	for owner, attempts := range l.attempts {
		if owner == refused.Owner {
			continue // a repeat takes over its own attempt's place
		}
		for _, op := range attempts {
			if op.Sent > refused.Done {
				continue
			}
			// A replay is answered even if its place cannot be removed yet, and nothing
			// shows when a kept place was, unless a later attempt ended it.
			lingers := op.Replayed || op.metRevocation()
			if op.Keep > 0 && op.Status == http.StatusConflict {
				left := leftQueue(attempts)
				lingers = left == nil || left.Done >= refused.Sent
			}
			r := op.request()
			switch {
			case op.Unknown():
				// A replica may count it as a waiter and then again as a holder.
				requests = append(requests, r, r)
			case lingers || op.Done >= refused.Sent: // even with no wait, if it has lost a race
				requests = append(requests, r)
			}
		}
	}
	return requests
}

// unexplainedRefusals returns the refused requests with Also or Or that nothing on
// this name can have been in the way of.
func (l *lock) unexplainedRefusals() (unexplained []*Op) {
	for _, op := range l.ops {
		if op.Status != http.StatusConflict || op.needsOnlyThis() || l.showsCause(op) {
			continue
		}
		requests := append(l.mayBeQueued(op), op.request())
		for _, g := range l.grants {
			ended := slices.ContainsFunc(g.calls, func(c *Op) bool { return c.Kind == Release && c.succeeded() && c.Done < op.Sent })
			if g.earliest <= op.Done && !ended && l.seenGone(g) >= op.Sent {
				requests = append(requests, g.request)
			}
		}
		if fit(requests...) {
			unexplained = append(unexplained, op.whole)
		}
	}
	return unexplained
}
