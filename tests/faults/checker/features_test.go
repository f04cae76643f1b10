package checker

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func inSlot(owner string, token int64, slot int) Holder {
	return Holder{Owner: owner, Token: token, Slot: &slot}
}

// judge wants each history to break one rule, or none if the rule is empty.
func judge(t *testing.T, cases map[Rule]map[string][]Op) {
	for rule, histories := range cases {
		for name, history := range histories {
			t.Run(string(rule)+"/"+name, func(t *testing.T) {
				if rule == "" {
					require.Empty(t, Check(history, Options{}).Violations)
					return
				}
				require.Equal(t, []Rule{rule}, withoutEcho(broken(history, Options{}), rule))
			})
		}
	}
}

func TestSemaphores(t *testing.T) {
	a, b := put(0, 10, "a", 200, 1).of(2).slot(0), put(20, 30, "b", 200, 2).of(3).slot(1)
	waiter, queued := put(15, 5000, "w", 0, 0).waiting(9000, 0), get(20, 30).showing(inSlot("a", 1, 0)).waiter("w", "x")
	stillQueued := get(60, 70).showing(inSlot("a", 1, 0)).holder("r", 2).waiter("w", "x")
	judge(t, map[Rule]map[string][]Op{
		"": {
			"full, and then a slot is reused": closed(a, b, put(40, 50, "c", 409, 0).of(3), del(60, 70, 1, 204), put(80, 90, "d", 200, 3).of(2).slot(0)),
			"a holder may have expired":       closed(a, b, put(990, 1010, "c", 200, 3).of(2).slot(0)),
			"a release may have landed":       closed(a, b, del(32, 34, 1, 0), put(40, 50, "c", 200, 3).of(2).slot(0)),
			"a reader meets a holder's limit": closed(a, b, put(40, 50, "c", 409, 0).shared().showing(inSlot("a", 1, 0)).showing(inSlot("b", 2, 1))),
			"the last place is a waiter's":    closed(a, waiter.shared(), put(40, 50, "c", 409, 0).of(3)),
			"a waiter is passed unharmed":     closed(put(0, 10, "a", 200, 1).of(3).slot(0), waiter.of(3), queued, put(40, 50, "r", 200, 2).shared(), stillQueued),
		},
		RuleLimit: {
			"its own limit":            closed(put(0, 10, "r", 200, 1).shared(), put(20, 30, "b", 200, 2).of(1).slot(0)),
			"a holder's limit":         closed(a, b, put(40, 50, "c", 200, 3).of(3).slot(2)),
			"a reader ignores it":      closed(a, b, put(40, 50, "c", 200, 3).shared()),
			"seen after its deadline":  closed(a, b, put(1005, 1015, "c", 200, 3).shared(), post(1100, 1110, 1, 200).slot(0)),
			"only ever shown together": closed(put(0, 5, "a", 0, 0).of(1), put(0, 5, "b", 0, 0).shared(), get(20, 30).showing(inSlot("a", 1, 0)).holder("b", 2)),
		},
		RuleSlots: {
			"held twice":            closed(a, b.slot(0)),
			"missing":               closed(put(0, 10, "a", 200, 1).of(2)),
			"above the limit":       closed(a.slot(2)),
			"given to a reader":     closed(put(0, 10, "a", 200, 1).shared().slot(0)),
			"changed by a renewal":  closed(a, post(20, 30, 1, 200).slot(1)),
			"shown as another slot": closed(a, get(20, 30).showing(inSlot("a", 1, 1))),
		},
		RuleLinearizable: {"refused with room to spare": closed(a, put(20, 30, "b", 409, 0).of(2).showing(inSlot("a", 1, 0)))},
		RuleOrder:        {"a waiter's place is taken": closed(a, waiter.of(2), queued, put(40, 50, "r", 200, 2).shared(), stillQueued)},
	})
}

func TestSeveralNames(t *testing.T) {
	a, lost := put(0, 10, "a", 200, 1).also("m"), put(0, 10, "a", 0, 0).also("m")
	both := Holder{Owner: "a", Token: 1, Names: []string{"m", "n"}}
	judge(t, map[Rule]map[string][]Op{
		"": {
			"renewed and released through the other": bothClosed(a, post(900, 910, 1, 200).through("m"), get(1500, 1510).showing(both),
				del(1520, 1530, 1, 204).through("m"), put(1540, 1550, "b", 200, 2)),
			"refused for one name": bothClosed(put(0, 10, "b", 200, 1).through("m"),
				put(20, 30, "a", 409, 0).also("m").showing(Holder{Owner: "b", Token: 1, Name: "m"}), get(40, 50)),
			"refused for a holder that has gone": bothClosed(put(0, 10, "b", 200, 1).through("m"), del(22, 24, 1, 204).through("m"),
				put(20, 30, "a", 409, 0).also("m")),
			"equal tokens of separate grants": bothClosed(put(0, 10, "a", 200, 1), put(0, 10, "b", 200, 1).through("m"),
				del(20, 30, 1, 204), get(40, 50).through("m").holder("b", 1)),
			"a waiter for both is in the way": bothClosed(put(0, 100, "a", 409, 0).through("m").also("n").waiting(90, 0),
				put(0, 5, "h", 200, 1).through("m"), put(20, 30, "b", 409, 0)),
		},
		RuleTogether: {
			"granted in part": bothClosed(lost, get(20, 30).showing(both), get(40, 50).through("m"), get(60, 70).showing(both)),
			"expired in part": bothClosed(a, get(1100, 1110).through("m"), get(1120, 1130).showing(both)),
			"one name taken":  bothClosed(a, put(1100, 1110, "b", 200, 2).through("m"), get(1120, 1130).showing(both)),
			"names not shown": bothClosed(a, get(20, 30).holder("a", 1)),
		},
		RuleDeadline: {
			"the other name is free": bothClosed(a, get(20, 30).through("m")),
			"renewed in part":        bothClosed(a, post(900, 910, 1, 200), put(1500, 1510, "b", 200, 2).through("m")),
		},
		RuleLinearizable: {
			"released in part":    bothClosed(a, del(20, 30, 1, 204), get(40, 50).through("m").showing(both)),
			"refused for nothing": bothClosed(put(0, 10, "b", 200, 1), del(12, 14, 1, 204), put(20, 30, "a", 409, 0).also("m")),
		},
		RuleOneGrant: {"two tokens": bothClosed(lost.shared(), get(20, 30).showing(both),
			put(40, 50, "a", 200, 2).also("m").shared(), post(60, 70, 1, 200))},
		RuleTokens: {"falling on the other name": bothClosed(put(0, 10, "b", 200, 5).through("m"), put(2000, 2010, "a", 200, 4).also("m"))},
	})
}

func TestRevocations(t *testing.T) {
	a, revoked := put(0, 10, "a", 200, 1), revoke(20, 30, 1, 202)
	shown := Holder{Owner: "a", Token: 1, Revoked: true}
	judge(t, map[Rule]map[string][]Op{
		"": {
			"refused, held, and then released": closed(a, revoked, post(40, 50, 1, 410).revoked(), put(60, 70, "a", 410, 0).revoked(),
				get(80, 90).showing(shown), revoke(100, 110, 1, 202), del(120, 130, 1, 204), revoke(140, 150, 1, 410)),
			"a renewal that raced":     closed(a, revoked, post(25, 50, 1, 200)),
			"a revocation lands late":  closed(a, revoke(20, 30, 1, 503), post(40, 50, 1, 200), post(60, 70, 1, 410).revoked()),
			"revoked before it's told": closed(put(0, 40, "a", 410, 0).revoked(), get(5, 10).holder("a", 1), revoked, get(50, 60).showing(shown)),
		},
		RuleRevoked: {
			"renewed":                  closed(a, revoked, post(40, 50, 1, 200)),
			"replayed":                 closed(a, revoked, put(40, 50, "a", 200, 1).replayed()),
			"renewed after a GET":      closed(a, revoke(20, 30, 1, 0), get(32, 34).showing(shown), post(40, 50, 1, 200)),
			"renewed by another name":  bothClosed(a.also("m"), revoked, post(40, 50, 1, 200).through("m")),
			"not shown":                closed(a, revoked, get(40, 50).holder("a", 1)),
			"shown without cause":      closed(a, get(40, 50).showing(shown)),
			"refused without cause":    closed(a, post(40, 50, 1, 410).revoked()),
			"no replay, without cause": closed(a, put(40, 50, "a", 410, 0).revoked()),
		},
		RuleDeadline:     {"cut short": closed(a, revoked, put(40, 50, "b", 200, 2))},
		RuleLinearizable: {"a dead token revoked": closed(a, del(12, 14, 1, 204), revoked)},
		RuleOnTime:       {"kept alive by refusals": beside(serving(0, 0, 9000, 20), a, revoked, post(900, 910, 1, 410).revoked(), get(1800, 1810).showing(shown).on(9))},
	})
}

func TestLengthenedLeases(t *testing.T) {
	a, longer, steady := put(0, 10, "a", 200, 1), post(20, 30, 1, 200).lengthening(3000), serving(0, 0, 9000, 20)
	judge(t, map[Rule]map[string][]Op{
		"": {
			"held for the new TTL":       beside(steady, a, longer, put(40, 50, "a", 200, 1).replayed().lasting(3000), held(3500)),
			"a lengthening lands late":   closed(a, post(20, 30, 1, 0).lengthening(3000), post(40, 50, 1, 200), post(60, 70, 1, 200).lasting(3000)),
			"longer than freed would be": closed(a, post(20, 30, 1, 0).lengthening(30_000), held(25_000)),
		},
		RuleDeadline: {"ended at the old TTL": closed(a, longer, get(1500, 1510))},
		RuleTTL: {
			"not lengthened":    closed(a, longer.lasting(1000)),
			"shortened again":   closed(a, longer, post(40, 50, 1, 200)),
			"longer than asked": closed(a.lasting(1002)),
		},
		RuleOnTime: {"held past the new TTL": beside(steady, a, longer, held(3900))},
	})
}

func TestKeyedReleases(t *testing.T) {
	a, released, lost := put(0, 10, "a", 200, 1), del(20, 30, 1, 204).keyed(), del(20, 30, 1, 0).keyed()
	judge(t, map[Rule]map[string][]Op{
		"": {
			"repeated after the next grant": closed(a, released, put(40, 50, "b", 200, 2), del(60, 70, 1, 204).keyed(), del(80, 90, 1, 410)),
			"the lost one worked":           closed(a, lost, get(40, 50), del(60, 70, 1, 204).keyed()),
			"forgotten in the end":          closed(a, released, del(10_010, 10_020, 1, 410).keyed()),
			"the lease may have run out":    closed(a, lost, del(990, 1010, 1, 410).keyed()),
			"another may have released it":  closed(a, lost, del(32, 34, 1, 0), del(40, 50, 1, 410).keyed()),
		},
		RuleReleaseKey: {
			"repeat refused":           closed(a, released, del(9000, 9010, 1, 410).keyed()),
			"twin refused":             closed(a, del(1100, 1130, 1, 204).keyed(), del(1100, 1110, 1, 410).keyed()),
			"refused after a lost 204": closed(a, lost, del(40, 50, 1, 410).keyed()),
		},
		RuleLinearizable: {
			"204 for another's release": closed(a, del(12, 14, 1, 204), released),
			"204 for an invented token": closed(a, del(20, 30, 7, 204).keyed()),
			"held after the repeat":     closed(a, lost, del(40, 50, 1, 204).keyed(), get(60, 70).holder("a", 1)),
		},
	})
}

func TestKeptPlaces(t *testing.T) {
	a, released := put(0, 10, "a", 200, 1), del(50, 60, 1, 204)
	kept := put(20, 30, "b", 409, 0).keeping(500).holder("a", 1)
	hungUp, queued := put(20, 45, "b", 0, 0).keeping(500).waiting(900, 0), get(30, 40).holder("a", 1).waiter("b", "x")
	again := put(400, 410, "b", 409, 0).keeping(500).holder("a", 1)
	judge(t, map[Rule]map[string][]Op{
		"": {
			"keeps its turn": closed(a, kept, queued, released, put(70, 80, "c", 409, 0), put(90, 100, "b", 200, 2).keeping(500),
				del(110, 120, 2, 204), put(130, 140, "d", 200, 3)),
			"abandoned":              closed(a, kept, released, put(70, 520, "c", 200, 2).waiting(900, 400)),
			"given up":               closed(a, kept, put(40, 45, "b", 409, 0).holder("a", 1), released, put(70, 80, "c", 200, 2)),
			"it may never have come": closed(a, hungUp, released, put(70, 80, "c", 200, 2)),
			"its replica gave it up": closed(a, hungUp.status(503), queued, released, put(70, 80, "c", 200, 2)),
			"the rival came first":   closed(a, kept, put(25, 80, "c", 200, 2).waiting(900, 0), released),
			"repeated too late":      closed(a, kept, put(510, 530, "b", 409, 0).keeping(500).holder("a", 1), put(525, 700, "c", 200, 2).waiting(900, 0), del(600, 610, 1, 204)),
			"lost with its session":  closed(a, kept.keeping(9000).waiting(5, 0), released, put(70, 2030, "c", 200, 2).waiting(5000, 0)),
			"twins that look the same": closed(a, hungUp.keeping(0), put(20, 900, "b", 0, 0).waiting(900, 0), queued, released,
				put(70, 80, "c", 200, 2), get(90, 100).holder("c", 2).waiter("b", "x")),
		},
		RuleKeptPlace: {
			"overtaken after a timeout": closed(a, kept, released, put(70, 80, "c", 200, 2)),
			"overtaken after a hang-up": closed(a, hungUp, queued, released, put(70, 80, "c", 200, 2)),
			"the repeat joins the back": closed(a, kept, put(35, 80, "c", 200, 2).waiting(900, 0), put(40, 110, "b", 200, 3).keeping(500).waiting(900, 0),
				released, del(90, 100, 2, 204)),
			"not kept anew": closed(a, kept, again, get(700, 710).holder("a", 1)),
			"not shown":     closed(a, kept, get(40, 50).holder("a", 1)),
		},
		RuleOrder: {"given up, yet waiting": closed(a, kept, put(40, 45, "b", 409, 0).holder("a", 1), get(50, 60).holder("a", 1).waiter("b", "x"))},
		RuleLinearizable: {
			"refused for its own place":         closed(a, kept, released, put(70, 80, "b", 409, 0).keeping(500)),
			"refused for its own lost attempt":  closed(put(0, 10, "a", 0, 0), put(20, 30, "a", 409, 0)),
			"refused for a place that is spent": closed(a, kept, released, put(70, 80, "b", 200, 2), del(90, 100, 2, 204), put(110, 120, "c", 409, 0)),
		},
	})
}
