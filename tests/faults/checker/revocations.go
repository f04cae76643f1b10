package checker

import (
	"slices"
	"time"
)

// checkRevocations wants a revocation to be final, and nothing else to pass for one.
// That it does not cut the lease short is part of the rule deadline.
func (l *lock) checkRevocations() {
	for _, g := range l.grants {
		if g.firstSent(isRevoke) == never {
			continue
		}
		revoked := l.seenRevoked(g)
		for _, op := range l.ops {
			switch {
			case op.Sent <= revoked:
			case op.leased() && op.Token == g.token:
				l.fail(RuleRevoked, "token %d was revoked by %v, and then renewed: %v", g.token, revoked, op)
			case op.looked() && op.shows(g.token) && !op.showsRevoked(g):
				l.fail(RuleRevoked, "token %d was revoked by %v, and then not shown so: %v", g.token, revoked, op)
			}
		}
	}
	for _, op := range l.ops {
		asked := func(g *grant) bool { return g != nil && g.firstSent(isRevoke) <= op.Done }
		for _, h := range op.Holders {
			if h.Revoked && !asked(l.byToken[h.Token]) {
				l.fail(RuleRevoked, "nobody had revoked token %d: %v", h.Token, op)
			}
		}
		if op.metRevocation() && !slices.ContainsFunc(l.grants, func(g *grant) bool { return op.concerns(g) && asked(g) }) {
			l.fail(RuleRevoked, "nobody had revoked its lease: %v", op)
		}
	}
}

func isRevoke(op *Op) bool { return op.Kind == Revoke }

func (o *Op) showsRevoked(g *grant) bool {
	return slices.ContainsFunc(o.Holders, func(h Holder) bool { return h.Token == g.token && h.Revoked })
}

// seenRevoked returns when an answer first showed that the lease was revoked, or never.
func (l *lock) seenRevoked(g *grant) time.Duration {
	for _, op := range l.ops {
		if op.Token == g.token && (op.Kind == Revoke && op.succeeded() || op.metRevocation()) || op.showsRevoked(g) {
			return op.Done
		}
	}
	return never
}
