package checker

import (
	"cmp"
	"slices"
	"time"
)

// ending is one way in which a hold may have ended.
type ending struct {
	end, reason string
	from        time.Duration // no sooner than this
}

func isEnding(op *Op) bool { return op.Kind == Release || op.Kind == Finish }

// possibleEnds returns the ends that agree with the answers to the hold's releases.
func (r *record) possibleEnds() (ends []ending) {
	var worked *Op
	for _, op := range r.calls {
		if isEnding(op) && op.succeeded() && (worked == nil || op.Kind == Finish) {
			worked = op
		}
	}
	if worked == nil {
		ends = append(ends, ending{end: Expired, from: max(r.lastDeadline(), r.earliest+r.ttl)})
	}
	for _, op := range r.calls {
		// A release also succeeds on a finished lease, and then records nothing.
		mayBeIt := worked == nil || op == worked || op.Kind == Finish || isKeyed(op) && isKeyed(worked)
		if isEnding(op) && op.mayHaveWorked() && mayBeIt {
			ends = append(ends, ending{cmp.Or(op.End, Released), op.Reason, op.Sent})
		}
	}
	return ends
}

// endsFrom returns the earliest time for the end that was shown, or for any if none was.
// It is never if the calls do not allow that end.
func (r *record) endsFrom() time.Duration {
	from := never
	for _, e := range r.ends {
		if r.ended == nil || e.end == r.ended.End && e.reason == r.ended.EndReason {
			from = min(from, e.from)
		}
	}
	return from
}

func (l *lock) seenOver(r *record) time.Duration {
	over := l.seenGone(r.grant)
	if i := slices.IndexFunc(r.calls, func(op *Op) bool { return isEnding(op) && op.succeeded() }); i >= 0 {
		over = min(over, r.calls[i].Done)
	}
	if r.ended != nil {
		over = min(over, r.ended.op.Done)
	}
	return over
}

// checkEnds wants each hold to show the end that it had, from then on and no sooner.
func (l *lock) checkEnds() {
	for _, r := range l.records {
		if i := slices.IndexFunc(r.shown, func(s showing) bool { return s.End == "" && s.op.Sent > r.over }); i >= 0 {
			l.fail(RuleHistory, "it was over by %v, and has no end: %v", r.over, r.shown[i])
		}
		if r.ended != nil {
			l.checkEnd(r, *r.ended)
		}
	}
}

func (l *lock) checkEnd(r *record, ended showing) {
	changed := slices.IndexFunc(r.shown, func(s showing) bool {
		return s.End != "" && (s.End != ended.End || s.EndReason != ended.EndReason || s.EndedAt != ended.EndedAt)
	})
	// The repeat of a request makes another entry only after this one has ended.
	next := l.firstAfter(r, func(g *grant) bool { return g.conflicts(r.grant) || g.owner == r.owner })
	switch from := r.endsFrom(); {
	case changed >= 0:
		l.fail(RuleHistory, "its end changed from %v to %v", ended, r.shown[changed])
	case from == never:
		l.fail(RuleHistory, "its calls allow only the ends %v: %v", r.ends, ended)
	case ended.op.Done < from:
		l.fail(RuleHistory, "it cannot have ended so before %v: %v", from, ended)
	case next != nil && next.Done < from:
		l.fail(RuleHistory, "it cannot have ended so before %v, yet %v followed it: %v", from, next, ended)
	case r.finished == never && r.last.Sent > ended.op.Done:
		l.fail(RuleHistory, "it still held the lock in %v, after %v", r.last, ended)
	case ended.End != Expired && ended.EndedAt == "":
		l.fail(RuleHistory, "its end has no time: %v", ended)
	}
}
