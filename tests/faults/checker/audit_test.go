package checker

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func (o Op) long() Op {
	o.TTL = LongTTL
	o.Lasts = LongTTL
	return o
}

func (o Op) only(server int) Op { o.OnlyServer = &server; return o }

func look(server int) Op { return get(110, 120).only(server).holder("a", 1) }
func try(server int) Op  { return put(130, 140, "closing", 409, 0).only(server).holder("a", 1) }

// audited is a history in which the long lease 1 runs through an audit of two servers,
// from 100 to 200. Server 0 vouches for it.
func audited(ops ...Op) []Op {
	audit := Op{Kind: Audit, Sent: ms(100), Done: ms(200), Servers: 2}
	return closed(slices.Concat([]Op{put(0, 10, "a", 200, 1).long(), audit, look(0), try(0), del(300, 310, 1, 0)}, ops)...)
}

func TestAnAuditThatEveryServerPasses(t *testing.T) {
	history := audited(look(1), try(1))
	require.Empty(t, broken(history, Options{MinAudited: 1}))
	require.Equal(t, []Rule{RuleEnough}, broken(history, Options{MinAudited: 2}))
}

func TestAnAuditThatAServerFails(t *testing.T) {
	const unasked, unrefused = "server 1 was not asked", "server 1 did not refuse"
	for name, c := range map[string]struct {
		history []Op
		detail  string
	}{
		"hidden holder":          {audited(get(110, 120).only(1), try(1)), "server 1 hides the holder of token 1"},
		"second grant":           {audited(look(1), put(130, 140, "b", 200, 2).only(1)), unrefused},
		"no GET":                 {audited(try(1)), unasked},
		"GET that failed":        {audited(get(110, 120).only(1).status(503), try(1)), unasked},
		"GET through any":        {audited(get(110, 120).holder("a", 1), try(1)), unasked},
		"GET before the audit":   {audited(get(90, 120).only(1).holder("a", 1), try(1)), unasked},
		"GET after the audit":    {audited(get(190, 210).only(1).holder("a", 1), try(1)), unasked},
		"no try":                 {audited(look(1)), unrefused},
		"try that failed":        {audited(look(1), put(130, 140, "b", 503, 0).only(1)), unrefused},
		"try that is a reader's": {audited(look(1), put(130, 140, "b", 409, 0).shared().only(1).holder("a", 1)), unrefused},
	} {
		t.Run(name, func(t *testing.T) {
			violations := slices.DeleteFunc(Check(c.history, Options{}).Violations, func(v Violation) bool { return v.Rule != RuleAudit })
			require.Len(t, violations, 1)
			require.Contains(t, violations[0].Detail, c.detail)
		})
	}
}

func TestAnAuditSparesLeasesThatMayHaveEnded(t *testing.T) {
	audit := Op{Kind: Audit, Sent: ms(100), Done: ms(200), Servers: 2}
	for name, history := range map[string][]Op{
		"short":              closed(put(0, 10, "a", 200, 1), audit),
		"released meanwhile": closed(put(0, 10, "a", 200, 1).long(), audit, del(190, 210, 1, 204)),
		"granted meanwhile":  closed(put(90, 110, "a", 200, 1).long(), audit, del(300, 310, 1, 204)),
		"never told":         closed(put(0, 10, "a", 0, 0).long(), get(20, 30).holder("a", 1), audit),
	} {
		t.Run(name, func(t *testing.T) {
			report := Check(history, Options{})
			require.Empty(t, report.Violations)
			require.Zero(t, report.AuditedLeases)
		})
	}
}
