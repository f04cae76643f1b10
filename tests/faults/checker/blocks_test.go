package checker

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func unblock(sent, done int, token int64, status int) Op {
	return call(Clear, sent, done, status, token)
}

func blockedList(sent, done int, by ...Hold) Op {
	op := list(sent, done)
	op.Page.OnlyBlocked = true
	for _, h := range by {
		op.Page.Entries = append(op.Page.Entries, Entry{Name: "n", BlockedBy: &h})
	}
	return op
}

func TestBlocks(t *testing.T) {
	a, fail := put(0, 10, "a", 200, 1).blockOn(OnFailure), del(20, 30, 1, 204).ending(Failed)
	failed, expired := entry("a", 1, Failed).on(OnFailure), entry("a", 1, Expired).on(OnFailure)
	clear := unblock(5000, 5010, 1, 204).because("mended")
	// around puts calls into the history of a hold that fails at 20, and is cleared at 5,000.
	around := func(ops ...Op) []Op {
		return recalled(slices.Concat([]Op{a, fail, clear}, ops), failed.cleared("mended"))
	}
	onM := failed
	onM.Name = "m"
	both := []Hold{failed.cleared("mended")}
	judge(t, map[Rule]map[string][]Op{
		"": {
			"refused, shown and listed": around(put(40, 50, "b", 409, 0).blockedBy(failed), get(60, 70).blockedBy(failed), blockedList(80, 90, failed),
				del(100, 110, 1, 410), unblock(12, 15, 1, 410), blockedList(12, 15)),
			"a waiter goes on":           around(put(40, 5005, "b", 200, 2).waiting(9000, 4900)),
			"cleared before it was read": around(put(4990, 5020, "b", 409, 0)),
			"a keyed repeat":             recalled([]Op{a, fail, clear.keyed(), unblock(5020, 5030, 1, 204).keyed()}, failed.cleared("mended")),
			"a clearing with no answer":  recalled([]Op{a, fail, clear.status(0), put(6000, 6010, "b", 200, 2)}, failed.cleared("mended")),
			"an expiry":                  recalled([]Op{a, get(2000, 2010).blockedBy(expired), clear}, expired.cleared("mended")),
			"an untold expiry":           recalled([]Op{put(0, 10, "a", 0, 0).blockOn(OnFailure), clear}, expired.cleared("mended")),
			"taken back":                 recalled([]Op{put(0, 10, "a", 0, 0).blockOn(OnFailure), get(20, 30).holder("a", 1), put(40, 50, "b", 200, 2)}),
			"an end that does not block": recalled([]Op{a.blockOn(OnExpiry), fail, put(40, 50, "b", 200, 2)}, failed.on(OnExpiry)),
			"cleared through any name": bothRecalled([]Op{a.also("m"), fail, put(40, 50, "b", 409, 0).also("m").blockedBy(onM), clear.through("m"),
				put(6000, 6010, "c", 200, 2)}, both, both),
		},
		RuleBlocked: {
			"a grant after a failure":    around(put(40, 50, "b", 200, 2), del(60, 70, 2, 204)),
			"a hand-over":                around(put(15, 25, "b", 200, 2).waiting(500, 5), del(60, 70, 2, 204)),
			"a grant that nobody heard":  around(put(40, 50, "b", 0, 0).shared(), get(60, 70).holder("b", 2)),
			"a grant after an expiry":    recalled([]Op{a, put(2000, 2010, "b", 200, 2), clear}, expired.cleared("mended")),
			"after a refused clearing":   around(unblock(12, 15, 1, 410), put(40, 50, "b", 200, 2)),
			"a grant of its other name":  bothRecalled([]Op{a.also("m"), fail, put(40, 50, "b", 200, 2).through("m"), clear}, both, both),
			"shown free":                 around(get(40, 50)),
			"free between the two":       around(get(22, 25)),
			"refused as merely held":     around(put(40, 50, "b", 409, 0)),
			"a clearing is refused":      around(unblock(40, 50, 1, 410)),
			"gone by itself":             recalled([]Op{a, fail}, failed),
			"still shown once cleared":   around(get(5020, 5030).blockedBy(failed)),
			"its clearing is not shown":  recalled([]Op{a, fail, clear}, failed),
			"with another's reason":      recalled([]Op{a, fail, clear}, failed.cleared("other")),
			"cleared twice":              around(unblock(5005, 5008, 1, 204).because("mended")),
			"cleared before it began":    recalled([]Op{a, unblock(12, 15, 1, 204), fail}, failed.cleared("")),
			"an end that must not block": recalled([]Op{a.blockOn(OnExpiry), fail, get(40, 50).blockedBy(failed.on(OnExpiry))}, failed.on(OnExpiry)),
			"nothing to clear":           recalled([]Op{a, del(20, 30, 1, 204), clear}, entry("a", 1, Released).on(OnFailure)),
		},
		RuleList:         {"left out": around(list(40, 50)), "left out of the blocked": around(blockedList(40, 50))},
		RuleLinearizable: {"refused after the clearing": around(put(6000, 6010, "b", 409, 0))},
		RuleReleaseKey:   {"a repeat is refused": recalled([]Op{a, fail, clear.keyed(), unblock(5020, 5030, 1, 410).keyed()}, failed.cleared("mended"))},
		RuleFreed:        {"never cleared": {a, fail, get(100_000, 100_001).blockedBy(failed), recall(100_010, 100_011, failed)}},
	})
}

func TestAGrantAfterABlockNeedsNoEntryToBeFound(t *testing.T) {
	history := []Op{put(0, 10, "a", 200, 1).blockOn(OnExpiry), put(2000, 2010, "b", 200, 2)}
	require.Equal(t, []Rule{RuleBlocked}, broken(history, Options{Unsettled: true}))
}

func TestAWaiterMakesProgressOnceABlockIsCleared(t *testing.T) {
	failed := entry("a", 1, Failed).on(OnFailure).cleared("")
	grantedAt := func(done int) []Op {
		return append(calm(put(0, 10, "a", 200, 1).blockOn(OnFailure), del(20, 30, 1, 204).ending(Failed), unblock(5000, 5010, 1, 204),
			put(100, done, "w", 200, 2).waiting(10_000, 4900)), recall(100_010, 100_011, failed))
	}
	judge(t, map[Rule]map[string][]Op{"": {"soon": grantedAt(8000)}, RuleProgress: {"late": grantedAt(8100)}})
}

func TestAnAuditAsksEachServerAboutABlock(t *testing.T) {
	failed := entry("a", 1, Failed).on(OnFailure)
	asked := func(server int) []Op {
		return []Op{get(110, 120).only(server).blockedBy(failed), put(130, 140, "closing", 409, 0).only(server).blockedBy(failed), recall(150, 160, failed).only(server)}
	}
	history := func(ops ...Op) []Op {
		return recalled(slices.Concat(asked(0), ops, []Op{
			put(0, 10, "a", 200, 1).blockOn(OnFailure).long(), del(20, 30, 1, 204).ending(Failed),
			{Kind: Audit, Sent: ms(100), Done: ms(200), Servers: 2}, unblock(300, 310, 1, 204),
		}), failed.cleared(""))
	}
	require.Empty(t, broken(history(asked(1)...), Options{MinAuditedBlocks: 1}))
	require.Equal(t, []Rule{RuleEnough}, broken(history(asked(1)...), Options{MinAuditedBlocks: 2}))
	for i := range 3 {
		require.Equal(t, []Rule{RuleAudit}, broken(history(slices.Delete(asked(1), i, i+1)...), Options{}))
	}
	require.Equal(t, []Rule{RuleAudit, RuleBlocked}, broken(history(append(asked(1)[1:], get(110, 120).only(1))...), Options{}))
}
