package checker

import (
	"slices"
	"time"
)

// releaseMemory is how long the repeat of a keyed release that worked must get 204.
const releaseMemory = 10 * time.Second

func isKeyed(op *Op) bool { return op.Keyed && op.Kind == Release }

// keyedRelease returns the first 204 to a release with a key, or nil.
func (g *grant) keyedRelease() *Op {
	for _, op := range g.calls {
		if isKeyed(op) && op.succeeded() {
			return op
		}
	}
	return nil
}

// checkKeyedReleases finds a 410 for a key whose release worked. A 204 for that key
// shows that it did, whenever it comes. So does the 410 itself, if the lease had not
// run out and no other release had been sent.
func (l *lock) checkKeyedReleases() {
	for _, g := range l.grants {
		sent := g.firstSent(isKeyed)
		if sent == never {
			continue
		}
		otherCause := min(g.deadline, g.firstSent(func(op *Op) bool { return op.Kind == Release && !op.Keyed }))
		for _, op := range g.calls {
			if isKeyed(op) && op.foundGone() && op.Done < sent+releaseMemory && (g.keyedRelease() != nil || op.Done < otherCause) {
				l.fail(RuleReleaseKey, "a release with this key ended token %d, no sooner than %v: %v", g.token, sent, op)
			}
		}
	}
}

// checkKeyedRepeats finds a 410 for the repeat of a finish or a clearing whose key had worked.
func (l *lock) checkKeyedRepeats() {
	type key struct {
		kind  Kind
		token int64
		name  string
	}
	groups := map[key][]*Op{}
	for _, op := range slices.Concat(l.ops, l.asides) {
		if op.Keyed && op.Kind != Release {
			k := key{op.Kind, op.Token, op.path()}
			groups[k] = append(groups[k], op)
		}
	}
	for _, calls := range groups {
		sent, worked := never, never
		for _, op := range calls {
			sent = min(sent, op.Sent)
			if op.succeeded() {
				worked = min(worked, op.Done)
			}
		}
		for _, op := range calls {
			if op.foundGone() && op.Sent > worked && op.Done < sent+releaseMemory {
				l.fail(RuleReleaseKey, "this key had worked by %v: %v", worked, op)
			}
		}
	}
}
