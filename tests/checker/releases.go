package checker

import "time"

// releaseMemory is how long the repeat of a keyed release that worked must get 204.
const releaseMemory = 10 * time.Second

func isKeyed(op *Op) bool { return op.Keyed }

// keyedRelease returns the first 204 to a release with a key, or nil.
func (g *grant) keyedRelease() *Op {
	for _, op := range g.calls {
		if op.Keyed && op.succeeded() {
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
			if op.Keyed && op.foundGone() && op.Done < sent+releaseMemory && (g.keyedRelease() != nil || op.Done < otherCause) {
				l.fail(RuleReleaseKey, "a release with this key ended token %d, no sooner than %v: %v", g.token, sent, op)
			}
		}
	}
}
