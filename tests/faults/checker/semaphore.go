package checker

import "slices"

// checkSemaphore judges limits and slots: at the instant of each grant, and in each
// answer that shows holders.
func (l *lock) checkSemaphore() {
	if !slices.ContainsFunc(l.grants, func(g *grant) bool { return g.limit != 0 || g.slot != nil }) {
		return
	}
	for _, g := range l.grants {
		// Fewer holders than its limit leave a slot free below that limit.
		if (g.slot != nil) != (g.limit != 0) || g.slot != nil && (*g.slot < 0 || *g.slot >= g.limit) {
			l.fail(RuleSlots, "token %d has a limit of %d, which its slot does not suit: %v", g.token, g.limit, g.first)
		}
		holders := append(l.heldBeside(g), g)
		l.checkHeldAtOnce(holders, g.first)
		if slices.ContainsFunc(holders, func(h *grant) bool { return h.limit == len(holders) }) {
			l.evidence.FullSemaphores++
		}
	}
	for _, op := range l.ops {
		var shown []*grant
		for _, h := range op.Holders {
			if g := l.byToken[h.Token]; g != nil {
				l.checkSameSlot(g, h.Slot, op)
				shown = append(shown, g)
			}
		}
		l.checkHeldAtOnce(shown, op)
		if g := l.byToken[op.Token]; g != nil && op.leased() {
			l.checkSameSlot(g, op.Slot, op)
		}
	}
}

// heldBeside returns the shared holders that surely held the lock at the instant of a
// grant: they have lower tokens, and had not ended when an answer first showed it.
func (l *lock) heldBeside(g *grant) (holders []*grant) {
	for _, h := range l.grants {
		if h.token >= g.token {
			break
		}
		if h.shared && h.heldUntil() > g.first.Done {
			holders = append(holders, h)
		}
	}
	return holders
}

func (l *lock) checkHeldAtOnce(holders []*grant, proof *Op) {
	for i, g := range holders {
		if g.limit != 0 && g.limit < len(holders) {
			l.fail(RuleLimit, "token %d allowed %d holders, but %v held at once: %v", g.token, g.limit, tokens(holders), proof)
		}
		for _, other := range holders[:i] {
			if g.slot != nil && sameSlot(g.slot, other.slot) {
				l.fail(RuleSlots, "tokens %d and %d had slot %d at once: %v", other.token, g.token, *g.slot, proof)
			}
		}
	}
}

func (l *lock) checkSameSlot(g *grant, slot *int, op *Op) {
	if !sameSlot(g.slot, slot) {
		l.fail(RuleSlots, "token %d changed its slot: %v and %v", g.token, g.first, op)
	}
}

func sameSlot(a, b *int) bool { return a == b || a != nil && b != nil && *a == *b }

func tokens(grants []*grant) (all []int64) {
	for _, g := range grants {
		all = append(all, g.token)
	}
	return all
}
