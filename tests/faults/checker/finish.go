package checker

import (
	"slices"
	"time"
)

func mayHaveFinished(op *Op) bool { return op.Kind == Finish && op.mayHaveWorked() }

func (o *Op) showsFinished(g *grant) bool {
	return slices.ContainsFunc(o.Holders, func(h Holder) bool { return h.Token == g.token && h.Finished })
}

// markRenewalsOfFinished returns the calls, with a marked copy of each renewal whose 410
// may mean that its lease was finished, and not that it was gone.
func markRenewalsOfFinished(ops []*Op) []*Op {
	finishes := map[int64][]*Op{}
	for _, op := range ops {
		if mayHaveFinished(op) {
			finishes[op.Token] = append(finishes[op.Token], op)
		}
	}
	marked := slices.Clone(ops)
	for i, op := range ops {
		if op.Kind == Renew && slices.ContainsFunc(finishes[op.Token], func(finish *Op) bool { return finish.Sent <= op.Done }) {
			marked[i] = new(*op)
			marked[i].mayMeetFinish = true
		}
	}
	return marked
}

// keep is the longest that a finish asked for.
func (g *grant) keep() (keep time.Duration) {
	for _, op := range g.calls {
		if mayHaveFinished(op) {
			keep = max(keep, op.TTL)
		}
	}
	return keep
}

// longestSession is longestTTL as ZooKeeper alone would count it. A lease that was finished
// with a key shares a session with the receipt.
func (g *grant) longestSession(by time.Duration) time.Duration {
	if g.firstSent(func(op *Op) bool { return mayHaveFinished(op) && op.Keyed }) < by {
		return max(g.longestTTL(by), releaseMemory)
	}
	return g.longestTTL(by)
}

// seenFinished returns when an answer first showed that a finish had worked, or never.
func (l *lock) seenFinished(g *grant) time.Duration {
	for _, op := range l.ops {
		if op.Kind == Finish && op.Token == g.token && op.succeeded() || op.showsFinished(g) {
			return op.Done
		}
	}
	return never
}

// deadlineOf returns the time before which only a release ends a lease. A finish that
// works replaces the holder's deadline, and releases a revoked lease at once.
func (l *lock) deadlineOf(g *grant) time.Duration {
	if g.finished == never {
		return g.lastDeadline()
	}
	kept := never
	for _, op := range g.calls {
		if mayHaveFinished(op) {
			kept = min(kept, op.Sent+op.TTL)
		}
	}
	worked := l.seenFinished(g)
	if revoked := g.firstSent(isRevoke); revoked < worked {
		kept = min(kept, max(g.finished, revoked))
	}
	if worked == never {
		return min(kept, g.lastDeadline())
	}
	return kept
}

// checkFinishes wants a finish to be final, and nothing else to pass for one. That the
// lock stays taken is part of the rule deadline.
func (l *lock) checkFinishes() {
	for _, g := range l.grants {
		if g.finished == never {
			continue
		}
		finished := l.seenFinished(g)
		if finished != never {
			l.evidence.FinishedLeases++
		}
		for _, op := range l.ops {
			switch {
			case op.Sent <= finished:
			case op.leased() && op.Token == g.token:
				l.fail(RuleFinished, "token %d was finished by %v, and then renewed: %v", g.token, finished, op)
			case op.looked() && op.shows(g.token) && !op.showsFinished(g):
				l.fail(RuleFinished, "token %d was finished by %v, and then not shown so: %v", g.token, finished, op)
			}
		}
	}
	for _, op := range l.ops {
		for _, h := range op.Holders {
			if g := l.byToken[h.Token]; h.Finished && g != nil && g.finished > op.Done {
				l.fail(RuleFinished, "nobody had finished token %d: %v", h.Token, op)
			}
		}
	}
}
