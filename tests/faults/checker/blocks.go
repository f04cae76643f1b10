package checker

import (
	"net/http"
	"slices"
	"time"
)

// block is what the answers say about the clearing of one.
type block struct {
	clears  []*Op         // those with its token, by Done
	next    *Op           // the first answer that showed a later grant, or nil
	opened  time.Duration // when the first clearing that may have worked was sent, or never
	cleared time.Duration // when an answer first showed that the block had gone, or never
}

func blocks(on, end string) bool {
	return on != "" && end == Expired || on == OnFailure && end == Failed
}

// leavesBlock goes by the end that was shown, or else by all that the hold can have.
func (r *record) leavesBlock() bool {
	if r.ended != nil {
		return blocks(r.asked.BlockOn, r.ended.End)
	}
	return r.told && !slices.ContainsFunc(r.ends, func(e ending) bool { return !blocks(r.asked.BlockOn, e.end) })
}

func (o *Op) showsBlock(token int64) bool { return o.BlockedBy != nil && o.BlockedBy.Token == token }

// isMissingFrom reports whether the answer has neither the holder nor its block, although
// the hold had begun.
func (r *record) isMissingFrom(op *Op) bool {
	return op.inspected() && op.Sent > r.known.Done && op.lacks(r.token) && !op.showsBlock(r.token)
}

func (l *lock) newBlock(r *record) *block {
	b := &block{next: l.firstAfter(r, func(*grant) bool { return true }), opened: never, cleared: never}
	for _, op := range l.asides {
		if op.Kind != Clear || op.Token != r.token {
			continue
		}
		b.clears = append(b.clears, op)
		if op.mayHaveWorked() {
			b.opened = min(b.opened, op.Sent)
		}
		if op.succeeded() || op.Status == http.StatusGone && op.Sent > r.over {
			b.cleared = min(b.cleared, op.Done)
		}
	}
	if b.next != nil {
		b.cleared = min(b.cleared, b.next.Done)
	}
	if i := slices.IndexFunc(l.ops, r.isMissingFrom); i >= 0 {
		b.cleared = min(b.cleared, l.ops[i].Done)
	}
	if i := slices.IndexFunc(r.shown, showing.isCleared); i >= 0 {
		b.cleared = min(b.cleared, r.shown[i].op.Done)
	}
	return b
}

func (s showing) isCleared() bool { return s.ClearedAt != "" }

// checkBlocks wants a lock to be blocked from a blocking end until its clearing, and at no other time.
func (l *lock) checkBlocks(lists []*Op) {
	mayBlock := map[int64]bool{}
	for _, r := range l.records {
		mayBlock[r.token] = r.block != nil || r.ended == nil && r.asked.BlockOn != ""
		if r.block != nil {
			l.checkShut(r, lists)
			l.checkClearing(r)
		} else if i := slices.IndexFunc(r.shown, showing.isCleared); i >= 0 {
			l.fail(RuleBlocked, "it left no block to clear: %v", r.shown[i])
		}
	}
	for _, op := range slices.Concat(l.ops, l.asides) {
		switch by := op.BlockedBy; {
		case by != nil && (!blocks(by.BlockOn, by.End) || by.ClearedAt != ""):
			l.fail(RuleBlocked, "that hold does not block: %v", op)
		case op.Kind == Clear && op.succeeded() && !mayBlock[op.Token]:
			l.fail(RuleBlocked, "there was no block to clear: %v", op)
		}
	}
}

// checkShut finds a sign that the lock was open before any clearing was sent.
func (l *lock) checkShut(r *record, lists []*Op) {
	b := r.block
	l.evidence.Blocks++
	if b.next != nil {
		l.evidence.GrantsAfterBlocks++
	}
	if b.next != nil && b.next.Done < b.opened {
		l.fail(RuleBlocked, "a grant followed the uncleared block of token %d (%v): %v", r.token, r.known, b.next)
		return
	}
	for _, op := range slices.Concat(l.ops, b.clears) {
		refused := op.Status == http.StatusConflict && op.needsOnlyThis() || op.Kind == Clear && op.Status == http.StatusGone
		if op.Done < b.opened && (r.isMissingFrom(op) || refused && op.Sent > r.over && !op.showsBlock(r.token)) {
			l.fail(RuleBlocked, "the uncleared block of token %d (%v) is missing: %v", r.token, r.known, op)
			return
		}
	}
	if list := l.leftOut(lists, r.over, b.opened, true); list != nil {
		l.fail(RuleList, "token %d had blocked it by %v, but it was left out: %v", r.token, r.over, list)
	}
}

// checkClearing wants a block to be cleared once, after it began, and to be shown so from then on.
func (l *lock) checkClearing(r *record) {
	b := r.block
	var sole *Op // a 204 without a key is no repeat, so that call did it
	for _, op := range b.clears {
		switch {
		case !op.succeeded():
		case op.Done < r.endsFrom() && r.endsFrom() != never:
			l.fail(RuleBlocked, "token %d cannot have left a block before %v: %v", r.token, r.endsFrom(), op)
		case !op.Keyed && (sole != nil || op.Sent > b.cleared):
			l.fail(RuleBlocked, "the block of token %d was cleared twice: %v", r.token, op)
		case !op.Keyed:
			sole = op
		}
	}
	for _, s := range r.shown {
		didIt := func(op *Op) bool {
			return op.mayHaveWorked() && op.Sent <= s.op.Done && op.Reason == s.ClearReason && (sole == nil || op == sole)
		}
		switch {
		case s.isCleared() && !slices.ContainsFunc(b.clears, didIt):
			l.fail(RuleBlocked, "nobody had cleared it so: %v", s)
			return
		case !s.isCleared() && s.op.Sent > b.cleared && b.cleared >= b.opened: // checkShut reports the rest
			l.fail(RuleBlocked, "it was cleared by %v, and is not shown so: %v", b.cleared, s)
			return
		}
	}
}
