package checker

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestBadHistoriesFail(t *testing.T) {
	a, released := put(0, 10, "a", 200, 1), del(20, 30, 1, 204)
	lost := put(0, 5, "lost", 0, 0)
	queued := get(30, 40).holder("a", 1).waiter("b", "x")
	for rule, histories := range map[Rule]map[string][]Op{
		RuleLinearizable: {
			"shed, yet holding":             closed(put(0, 100, "a", 429, 0), get(20, 30).holder("a", 1)),
			"stale 409":                     closed(a, released, put(40, 50, "b", 409, 0)),
			"stale 409 beside an unknown":   closed(lost, a, released, put(40, 50, "b", 409, 0).holder("a", 1)),
			"409 after the waiter has gone": closed(a, put(11, 19, "w", 409, 0).waiting(5, 0), released, put(40, 50, "b", 409, 0)),
			"reader refused by readers":     closed(a.shared(), put(20, 30, "b", 409, 0).shared().holder("a", 1)),
			"stale 410":                     closed(a, post(1100, 1110, 1, 410), get(1120, 1130).holder("a", 1)),
			"stale held":                    closed(lost, a, released, get(40, 50).holder("a", 1)),
			"back from the dead":            closed(lost, a, get(1100, 1110), get(1120, 1130).holder("a", 1)),
			"reader back from the dead": closed(a.shared(), put(900, 910, "b", 200, 2).shared(), get(1100, 1110).holder("b", 2),
				get(1120, 1130).holder("a", 1).holder("b", 2)),
			"two exclusive holders":   closed(a, put(1100, 1110, "b", 200, 2), del(1120, 1130, 1, 204)),
			"two shown together":      closed(a, put(1100, 1110, "b", 0, 0), get(1120, 1130).holder("a", 1).holder("b", 2)),
			"released twice":          closed(a, released, del(40, 50, 1, 204)),
			"invented token released": closed(lost, a, del(20, 30, 7, 204)),
			"invented token renewed":  closed(lost, a, post(20, 30, 7, 200)),
			"replay of a dead grant":  closed(a, released, put(40, 50, "a", 200, 1).replayed()),
			"stale watch":             closed(a, released, watch(40, 50, "0", "v1").holder("a", 1)),
			"stale list":              closed(a, released, list(40, 50).entry("n", "a", 1)),
			"holder who never asked":  closed(get(0, 10).holder("z", 1)),
			"refused, yet holding":    closed(lost, put(0, 10, "b", 409, 0), get(20, 30).holder("b", 1)),
		},
		RuleDeadline: {
			"free between two renewals": closed(a, post(30, 40, 1, 200), post(50, 60, 1, 200), get(20, 70)),
			"grant too soon":            closed(a, put(980, 999, "b", 200, 2)),
			"unanswered grant too soon": closed(a, put(20, 30, "b", 0, 0), put(40, 50, "c", 409, 0).holder("b", 2)),
			"writer among readers":      closed(a.shared(), put(20, 30, "b", 200, 2)),
			"reader beside a writer":    closed(a, put(20, 30, "b", 200, 2).shared()),
			"renewal ignored":           closed(a, post(900, 910, 1, 200), put(1500, 1510, "b", 200, 2)),
			"replay ignored":            closed(put(0, 10, "a", 0, 0), put(900, 910, "a", 200, 1).replayed(), get(1500, 1510)),
			"late renewal ignored":      closed(a, post(990, 1010, 1, 200), put(1020, 1030, "b", 200, 2)),
			"late replay ignored":       closed(put(0, 10, "a", 0, 0), put(990, 1010, "a", 200, 1).replayed(), put(1020, 1030, "b", 200, 2)),
			"watch that finds it free":  closed(a, watch(20, 30, "v1", "0")),
			"wait ignored":              closed(put(0, 810, "a", 200, 1).waiting(900, 800), get(1500, 1510)),
			"410 too soon":              closed(a, post(20, 30, 1, 410)),
			"free too soon":             closed(a, get(20, 30)),
			"gone before its release":   closed(a, get(20, 30), del(40, 50, 1, 410)),
			"stale token releases":      closed(a, released, put(40, 50, "b", 200, 2), del(60, 70, 1, 410), get(80, 90)),
		},
		RuleTokens: {
			"falling":    closed(put(0, 10, "a", 200, 5), put(2000, 2010, "b", 200, 4)),
			"two owners": closed(a, put(2000, 2010, "b", 200, 1)),
			"given anew": closed(a, put(20, 30, "a", 200, 1)),
		},
		RuleOneGrant: {
			"within the lease": closed(a.shared(), put(20, 30, "a", 200, 2).shared()),
			"both seen alive":  closed(a.shared(), put(1100, 1110, "a", 200, 2).shared(), post(1120, 1130, 1, 200)),
		},
		RuleOrder: {
			"try-lock overtakes": closed(a, put(20, 300, "b", 200, 3).waiting(500, 200), queued, del(50, 60, 1, 204),
				put(70, 80, "c", 200, 2), del(90, 100, 2, 204)),
			"queue served backwards": closed(a, put(20, 300, "b", 200, 3).waiting(500, 200), put(15, 80, "c", 200, 2).waiting(500, 0),
				queued.waiter("c", "y"), del(50, 60, 1, 204), del(90, 100, 2, 204)),
			"reader starves a writer": closed(a.shared(), put(20, 5000, "b", 0, 0).waiting(9000, 0), queued,
				put(70, 80, "c", 200, 2).shared(), get(90, 100).holder("a", 1).holder("c", 2).waiter("b", "x")),
			"refused, yet waiting":   closed(a, put(15, 25, "b", 409, 0).waiting(5, 0), queued),
			"shed, yet waiting":      closed(a, put(15, 25, "b", 429, 0).waiting(5, 0), queued),
			"waiter who never asked": closed(a, queued),
		},
		RuleList: {
			"held lock left out":        closed(a, list(20, 30)),
			"left out, and seen later":  closed(a, list(1100, 1110), get(1120, 1130).holder("a", 1)),
			"left out of a full page":   closed(append(heldElsewhere("o"), a, list(20, 30).entry("o", "z", 9).more())...),
			"left out of a later page":  closed(append(heldElsewhere("m"), a, list(20, 30).after("l").entry("m", "z", 9))...),
			"out of order":              closed(append(heldElsewhere("m"), a, list(20, 30).entry("n", "a", 1).entry("m", "z", 9))...),
			"listed twice":              closed(a, list(20, 30).entry("n", "a", 1).entry("n", "a", 1)),
			"repeated on the next page": closed(a, list(20, 30).after("n").entry("n", "a", 1)),
			"outside the prefix":        closed(a, list(20, 30).prefix("m").entry("n", "a", 1)),
			"over the limit":            closed(append(heldElsewhere("m"), a, list(20, 30).limit(1).entry("m", "z", 9).entry("n", "a", 1))...),
		},
		RuleFreed: {
			"held at the end":     {a, get(20, 30).holder("a", 1)},
			"waiter at the end":   {put(0, 10, "b", 0, 0).waiting(5, 0), get(20, 30).waiter("b", "x")},
			"never looked at":     {a, released},
			"freed much too late": closed(a, get(20_000, 20_010).holder("a", 1)),
		},
		RuleTree: {"a node is left": closed(Op{Kind: Leftover, Name: "/zklock/locks/00/n"})},
		RuleAnswers: {
			"500":                  closed(put(0, 10, "a", 500, 0)),
			"wait cut short":       closed(a, put(20, 30, "b", 409, 0).waiting(500, 0)),
			"watch cut short":      closed(a, watch(20, 519, "v1", "v1").holder("a", 1)),
			"list refused":         closed(list(0, 10).status(400)),
			"wait overstated":      closed(a.waiting(500, 400)),
			"a writer left out":    closed(a, get(20, 30).andMore(1)),
			"more beside a writer": closed(a, put(0, 10, "b", 0, 0).shared(), put(0, 10, "c", 0, 0).shared(), get(20, 30).holder("a", 1).andMore(1)),
			"more than ever asked": closed(a.shared(), get(20, 30).holder("a", 1).andMore(1)),
			"fewer than it shows":  closed(a.shared(), put(0, 10, "b", 200, 2).shared(), get(20, 30).holder("a", 1).holder("b", 2).andMore(-1)),
			"held, and by nobody":  closed(Op{Kind: Inspect, Name: "n", Status: 200, Held: true}),
		},
		RuleEnough: {"nothing happened": nil},
	} {
		for name, history := range histories {
			t.Run(string(rule)+"/"+name, func(t *testing.T) { require.Equal(t, []Rule{rule}, withoutEcho(broken(history, Options{}), rule)) })
		}
	}
}

// withoutEcho drops Porcupine's verdict where it only repeats another rule's.
func withoutEcho(rules []Rule, want Rule) (kept []Rule) {
	for _, rule := range rules {
		if rule != RuleLinearizable || want == RuleLinearizable {
			kept = append(kept, rule)
		}
	}
	return kept
}
