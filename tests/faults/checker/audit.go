package checker

import (
	"net/http"
	"slices"
	"time"
)

// LongTTL is the TTL of the leases that an audit must cover. They outlast a run.
const LongTTL = time.Hour

// checkAudit wants each server to vouch for every long lease that ran throughout an audit,
// and for every block that one had left.
func (l *lock) checkAudit(audit *Op) {
	for _, g := range l.grants {
		if g.ttl < LongTTL || g.first.Done >= audit.Sent || g.protectedUntil() <= audit.Done {
			continue
		}
		l.evidence.AuditedLeases++
		for server := range audit.Servers {
			l.checkServer(g, server, audit, func(op *Op) bool { return op.denies(g) })
		}
	}
	for _, r := range l.records {
		if r.ttl < LongTTL || r.block == nil || r.over >= audit.Sent || r.block.opened <= audit.Done {
			continue
		}
		l.evidence.AuditedBlocks++
		for server := range audit.Servers {
			l.checkServer(r.grant, server, audit, r.isMissingFrom)
		}
	}
}

// checkServer wants one server to show the holder or its block, to refuse the lock to a
// writer, and to be asked for the entry if there is one.
func (l *lock) checkServer(g *grant, server int, audit *Op, hides func(*Op) bool) {
	calls := slices.DeleteFunc(slices.Concat(l.ops, l.asides), func(op *Op) bool {
		return op.OnlyServer == nil || *op.OnlyServer != server || op.Sent < audit.Sent || op.Done > audit.Done
	})
	switch i := slices.IndexFunc(calls, hides); {
	case i >= 0:
		l.fail(RuleAudit, "server %d hides the holder of token %d (%v): %v", server, g.token, g.first, calls[i])
	case !slices.ContainsFunc(calls, (*Op).looked):
		l.fail(RuleAudit, "server %d was not asked about token %d", server, g.token)
	case !slices.ContainsFunc(calls, refusedWriter):
		l.fail(RuleAudit, "server %d did not refuse the lock of token %d to a writer", server, g.token)
	case l.attempts[g.owner][0].Recorded && !slices.ContainsFunc(calls, (*Op).recalledAll):
		l.fail(RuleAudit, "server %d was not asked for the entry of token %d", server, g.token)
	}
}

func refusedWriter(op *Op) bool {
	return op.Kind == Acquire && !op.Shared && op.Status == http.StatusConflict
}
