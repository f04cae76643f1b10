package checker

import (
	"slices"
)

// checkEntries wants each entry to have a request and its terms, and each page to have
// its entries.
func (l *lock) checkEntries() {
	for _, r := range l.records {
		if r.lasts() {
			l.evidence.RecordedHolds++
		}
		if r.lasts() && !r.told {
			l.evidence.UntoldHolds++
		}
		if len(r.shown) == 0 {
			continue
		}
		if !r.told && !l.mayBeUntold(r) {
			l.fail(RuleHistory, "no attempt can have been granted this: %v", r.shown[0])
		}
		if i := slices.IndexFunc(r.shown, func(s showing) bool { return !r.hasTerms(s.Hold) }); i >= 0 {
			l.fail(RuleHistory, "these are not the terms of %v, first shown in %v: %v", r.asked, r.known, r.shown[i])
		}
	}
	for _, op := range l.asides {
		if op.Kind == Recall && op.succeeded() {
			l.checkRecall(op)
		}
	}
}

// mayBeUntold reports whether an attempt may have been granted without saying so. One
// that was answered has lost a reply, and has gone on once that grant had ended.
func (l *lock) mayBeUntold(r *record) bool {
	return slices.ContainsFunc(l.attempts[r.owner], func(op *Op) bool {
		return op.Sent <= r.known.Done && (op.Unknown() || op.metRevocation() || op.Done >= min(op.Sent+r.ttl, r.released))
	})
}

func (r *record) hasTerms(h Hold) bool {
	acquiredAt := r.shown[0].AcquiredAt
	if i := slices.IndexFunc(r.calls, (*Op).granted); i >= 0 {
		acquiredAt = r.calls[i].AcquiredAt
	}
	return h.Owner == r.owner && (h.Mode == "shared") == r.shared && h.Reason == r.asked.Reason && h.BlockOn == r.asked.BlockOn && h.AcquiredAt == acquiredAt
}

// checkRecall wants a page to be in order, and to have each lasting entry in its span that
// was known before it was asked for.
func (l *lock) checkRecall(op *Op) {
	page := op.Page
	if len(page.Holds) > page.Limit {
		l.fail(RuleHistory, "more holds than its limit: %v", op)
	}
	shown := map[int64]bool{}
	lowest := page.Before
	for _, h := range page.Holds {
		if lowest != 0 && h.Token >= lowest {
			l.fail(RuleHistory, "token %d is doubled or out of order: %v", h.Token, op)
			return
		}
		shown[h.Token] = true
		lowest = h.Token
	}
	for _, r := range l.records {
		spanned := (page.Before == 0 || r.token < page.Before) && (page.Next == "" || len(page.Holds) > 0 && r.token > lowest)
		if spanned && r.lasts() && r.known.Done < op.Sent && !shown[r.token] {
			l.fail(RuleHistory, "the entry of token %d (%v) is lost: %v", r.token, r.known, op)
			return
		}
	}
}

// recalledAll reports whether the answer has all of a lock's recorded holds.
func (o *Op) recalledAll() bool {
	return o.Kind == Recall && o.succeeded() && o.Page.Before == 0 && o.Page.Next == ""
}

// checkRecalled wants all holds to be read after the last call, if any request asked for history.
func (l *lock) checkRecalled() {
	if !slices.ContainsFunc(l.ops, func(op *Op) bool { return op.Recorded }) {
		return
	}
	last := l.ops[len(l.ops)-1]
	if !slices.ContainsFunc(l.asides, func(op *Op) bool { return op.recalledAll() && op.Sent > last.Done }) {
		l.fail(RuleEnough, "its recorded holds were not read after %v", last)
	}
}

// checkPrevious wants an exclusive recorded grant to name the last lasting entry below its
// token. All of those had ended by then, so none can come or go afterwards.
func (l *lock) checkPrevious() {
	for _, op := range l.ops {
		if !op.granted() || op.path() != l.name {
			continue
		}
		var want *record
		for _, r := range l.records {
			if op.Recorded && !op.Shared && r.token < op.Token && r.lasts() {
				want = r
			}
		}
		switch got := op.Previous; {
		case want == nil && got == nil:
		case want == nil:
			l.fail(RulePrevious, "it must name no hold: %v", op)
		case got == nil || got.Token != want.token:
			l.fail(RulePrevious, "the last recorded hold was token %d (%v): %v", want.token, want.known, op)
		case got.End == "" || blocks(got.BlockOn, got.End) && got.ClearedAt == "":
			l.fail(RulePrevious, "it shows a hold that would still be in the way: %v", op)
		default:
			l.evidence.PreviousHolds++
		}
	}
}
