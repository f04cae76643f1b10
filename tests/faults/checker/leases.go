package checker

import (
	"net/http"
	"slices"
	"time"
)

// ExpiryGrace is how long past its TTL a silent holder may be seen while no
// fault is in force, even if it is left to ZooKeeper. The promise is two ticks; the
// rest allows for a slow machine.
const ExpiryGrace = 10 * time.Second

// checkAnswers finds answers that no well-formed request may get.
func (l *lock) checkAnswers() {
	allowed := map[Kind][]int{
		Acquire: {http.StatusOK, http.StatusConflict},
		Renew:   {http.StatusOK, http.StatusGone},
		Release: {http.StatusNoContent, http.StatusGone},
		Revoke:  {http.StatusAccepted, http.StatusGone},
		Finish:  {http.StatusNoContent, http.StatusGone},
		Clear:   {http.StatusNoContent, http.StatusGone},
		Inspect: {http.StatusOK},
		Recall:  {http.StatusOK},
	}
	for _, op := range slices.Concat(l.ops, l.asides) {
		switch {
		case op.Unknown(), op.Status == http.StatusTooManyRequests, op.Kind == sighting, op.Kind == mention, op.metRevocation():
		case op.Status == grantedElsewhere:
		case !slices.Contains(allowed[op.Kind], op.Status):
			l.fail(RuleAnswers, "an unexpected status: %v", op)
		case op.inspected() && op.Held != (len(op.Holders)+op.Unshown > 0):
			l.fail(RuleAnswers, "the state disagrees with the holders: %v", op)
		case op.BlockedBy != nil && len(op.Holders)+op.Unshown > 0:
			l.fail(RuleAnswers, "it is both held and blocked: %v", op)
		case op.Unshown != 0 && !l.mayBePartial(op):
			l.fail(RuleAnswers, "it counts holders that cannot have been left out: %v", op)
		case op.Status == http.StatusConflict && op.Done-op.Sent < op.Wait:
			l.fail(RuleAnswers, "refused before its wait was over: %v", op)
		case op.inspected() && op.After != "" && op.Version == op.After && op.Done-op.Sent < op.Wait:
			l.fail(RuleAnswers, "answered with no change before its wait was over: %v", op)
		case op.Waited > op.Done-op.Sent:
			l.fail(RuleAnswers, "it claims to have waited %v: %v", op.Waited, op)
		}
	}
}

// mayBePartial reports whether all that an inspection counts can have been shared holders.
func (l *lock) mayBePartial(op *Op) bool {
	readers := 0
	for _, attempts := range l.attempts {
		if attempts[0].Shared && attempts[0].Sent <= op.Done {
			readers++
		}
	}
	showsWriter := slices.ContainsFunc(op.Holders, func(h Holder) bool { return !l.isShared(h) })
	return !showsWriter && op.Unshown > 0 && len(op.Holders)+op.Unshown <= readers
}

// lastDeadline is the latest deadline that an answer gave the holder, however late it came.
func (g *grant) lastDeadline() time.Duration {
	var deadline time.Duration
	for _, op := range g.calls {
		if op.leased() {
			deadline = max(deadline, g.deadlineFrom(op))
		}
	}
	return deadline
}

// deadlineFrom is the deadline that one answer gave the holder.
func (g *grant) deadlineFrom(lease *Op) time.Duration {
	return lease.Sent + lease.Waited + max(g.ttl, lease.Lasts)
}

// longestTTL is the most that calls sent by the given time may have made of a lease's TTL.
func (g *grant) longestTTL(by time.Duration) time.Duration {
	ttl := g.ttl
	for _, op := range g.calls {
		if op.Sent <= by {
			ttl = max(ttl, op.TTL)
		}
	}
	return ttl
}

// checkTTLs wants each lease to show a TTL that was asked for, and never a lower one than before.
func (l *lock) checkTTLs() {
	for _, g := range l.grants {
		for i, op := range g.calls {
			if !op.leased() {
				continue
			}
			least := max(g.ttl, op.TTL)
			for _, earlier := range g.calls[:i] {
				if earlier.Done < op.Sent {
					least = max(least, earlier.Lasts)
				}
			}
			// A TTL is rounded up to a millisecond, and as a float it may be a hair above one.
			if most := g.longestTTL(op.Done) + time.Millisecond; op.Lasts < least || op.Lasts > most {
				l.fail(RuleTTL, "the TTL must be from %v to %v, and is %v: %v", least, most, op.Lasts, op)
			}
		}
	}
}

// checkLeases looks for a sign that a holder was gone too soon, and for a
// second live grant to one key.
func (l *lock) checkLeases() {
	for i, g := range l.grants {
		until := g.protectedUntil()
		for _, later := range l.grants[i+1:] {
			switch seen := later.first.Done; {
			case seen < g.earliest: // checkTokens reports this
			case later.owner == g.owner && seen < g.finished && (seen < until || seen < g.last.Sent):
				l.fail(RuleOneGrant, "%s held %d and %d at once: %v and %v", g.owner, g.token, later.token, g.last, later.first)
			case later.conflicts(g) && seen < until:
				l.fail(RuleDeadline, "token %d was safe until %v, after %v, but another was granted: %v", g.token, until, g.first, later.first)
			}
		}
		for _, op := range l.ops {
			if op.Done >= until {
				break
			}
			if op.denies(g) {
				l.fail(RuleDeadline, "token %d was safe until %v, after %v, but was gone: %v", g.token, until, g.first, op)
				break
			}
		}
	}
}

// denies reports whether the answer says that a holder has gone.
func (o *Op) denies(g *grant) bool {
	return o.Sent > g.first.Done && (o.foundGone() && o.Token == g.token || o.inspected() && o.lacks(g.token))
}

// checkTokens compares each grant with the last-sent of those with lower tokens.
func (l *lock) checkTokens() {
	var latest *grant
	for _, g := range l.grants {
		if latest != nil && g.first.Done < latest.earliest {
			l.fail(RuleTokens, "token %d (%v) came after token %d (%v)", latest.token, latest.first, g.token, g.first)
		}
		if latest == nil || g.earliest > latest.earliest {
			latest = g
		}
	}
}

// checkUntold finds a holder that outlived attempts which all said it had none.
func (l *lock) checkUntold() {
	for _, g := range l.grants {
		if g.answer != nil {
			continue
		}
		l.evidence.UnansweredGrants++
		if !slices.ContainsFunc(l.attempts[g.owner], func(op *Op) bool {
			stillOpen := op.Done >= g.last.Sent && op.Status != http.StatusTooManyRequests
			return op.Unknown() || op.metRevocation() || op.Token == g.token || stillOpen
		}) {
			l.fail(RuleLinearizable, "%s was never granted token %d, yet holds it: %v", g.owner, g.token, g.last)
		}
	}
}

// checkFreed wants silent holders gone in time, and the lock free at the end.
func (l *lock) checkFreed(faults []*Op) {
	var closing *Op
	for _, op := range l.ops {
		if closing == nil || op.Sent >= closing.Sent && op.Kind != sighting {
			closing = op
		}
	}
	if closing == nil || !closing.inspected() || closing.Held || closing.BlockedBy != nil || len(closing.Waiters) > 0 {
		l.fail(RuleFreed, "its last call is not an inspection that finds nobody: %v", closing)
	}
	for _, g := range l.grants {
		silent, ttl := g.first.Done, g.longestSession(g.last.Done)
		if g.last.Sent < silent+ttl+ExpiryGrace {
			continue
		}
		for _, op := range slices.Concat(l.ops, faults) {
			restarts := op.Kind == Fault || op.concerns(g)
			if restarts && op != g.last && op.Sent < g.last.Done {
				silent = max(silent, op.Done)
			}
		}
		if g.last.Sent > silent+ttl+ExpiryGrace {
			l.fail(RuleFreed, "token %d was silent from %v with a TTL of %v, and still held: %v", g.token, silent, ttl, g.last)
		}
	}
}
