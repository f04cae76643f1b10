package checker

import (
	"cmp"
	"slices"
	"testing"
)

func (o Op) recorded() Op             { o.Recorded = true; return o }
func (o Op) blockOn(on string) Op     { o.BlockOn = on; return o.recorded() }
func (o Op) ending(end string) Op     { o.End = end; return o }
func (o Op) because(why string) Op    { o.Reason = why; return o }
func (o Op) following(h Hold) Op      { o.Previous = &h; return o }
func (o Op) blockedBy(h Hold) Op      { o.BlockedBy = &h; return o }
func (o Op) before(token int64) Op    { o.Page.Before = token; return o }
func (h Hold) on(blockOn string) Hold { h.BlockOn = blockOn; return h }
func (h Hold) reader() Hold           { h.Mode = "shared"; return h }
func (h Hold) told(why string) Hold   { h.EndReason = why; return h }

func (h Hold) cleared(why string) Hold {
	h.ClearedAt = "later"
	h.ClearReason = why
	return h
}

// entry is an exclusive hold, which is open if it has no end.
func entry(owner string, token int64, end string) Hold {
	h := Hold{Owner: owner, Token: token, Mode: "exclusive", End: end}
	if cmp.Or(end, Expired) != Expired {
		h.EndedAt = "then"
	}
	return h
}

func recall(sent, done int, holds ...Hold) Op {
	op := call(Recall, sent, done, 200, 0)
	op.Page = &Page{Limit: 100, Holds: holds}
	return op
}

// recalled closes a history, and then finds these holds, newest first.
func recalled(history []Op, holds ...Hold) []Op {
	return append(closed(history...), recall(100_010, 100_011, holds...))
}

// bothRecalled does the same for the names m and n.
func bothRecalled(history []Op, onM, onN []Hold) []Op {
	return append(recalled(history, onN...), get(100_000, 100_001).through("m"), recall(100_010, 100_011, onM...).through("m"))
}

func TestEntries(t *testing.T) {
	a, lost := put(0, 10, "a", 200, 1).recorded(), put(0, 10, "a", 0, 0).recorded()
	open, released, expired := entry("a", 1, ""), entry("a", 1, Released), entry("a", 1, Expired)
	reasoned, later := expired, expired
	reasoned.Reason = "why"
	later.AcquiredAt = "later"
	readers := []Op{a.shared(), put(20, 30, "b", 200, 2).shared().recorded()}
	first, second := expired.reader(), entry("b", 2, Expired).reader()
	judge(t, map[Rule]map[string][]Op{
		"": {
			"a hold from start to end":   recalled([]Op{a, recall(20, 30, open), del(40, 50, 1, 204), recall(45, 60, open)}, released),
			"its reason":                 recalled([]Op{a.because("why")}, reasoned),
			"a page that crosses it":     recalled([]Op{a, recall(5, 30)}, expired),
			"untold, and taken back":     recalled([]Op{lost, recall(20, 30, open), get(20, 30).holder("a", 1)}),
			"untold, and expired":        recalled([]Op{lost}, expired),
			"replayed":                   recalled([]Op{lost, put(20, 30, "a", 200, 1).recorded().replayed()}, expired),
			"granted again after expiry": recalled([]Op{put(0, 1500, "a", 200, 2).recorded().following(expired)}, entry("a", 2, Expired), expired),
			"pages":                      recalled(append(readers, recall(2000, 2010, second).more(), recall(2020, 2030, first).before(2)), second, first),
			"on each name":               bothRecalled([]Op{a.also("m"), del(20, 30, 1, 204).through("m")}, []Hold{released}, []Hold{released}),
		},
		RuleHistory: {
			"lost":                       recalled([]Op{a}),
			"lost for a while":           recalled([]Op{a, recall(20, 30)}, expired),
			"lost once it had ended":     recalled([]Op{lost, recall(2000, 2010, expired)}),
			"lost from a page":           recalled(append(readers, recall(2000, 2010, first).more()), second, first),
			"lost on another name":       bothRecalled([]Op{a.also("m")}, nil, []Hold{expired}),
			"untold, and on one name":    bothRecalled([]Op{lost.also("m"), recall(2000, 2010, expired)}, nil, []Hold{expired}),
			"twice on a page":            recalled([]Op{a}, expired, expired),
			"out of order":               recalled(readers, first, second),
			"over its limit":             recalled(append(readers, recall(2000, 2010, second, first).limit(1)), second, first),
			"a second for a retry":       recalled([]Op{lost.shared(), put(20, 30, "a", 200, 2).shared().recorded()}, entry("a", 2, Expired).reader(), first),
			"of nobody":                  recalled(nil, expired),
			"of a plain hold":            recalled([]Op{put(0, 10, "a", 200, 1)}, expired),
			"of a request that was shed": recalled([]Op{put(0, 10, "a", 429, 0).recorded()}, expired),
			"with another's token":       recalled([]Op{put(0, 10, "b", 200, 1), lost}, expired),
			"with another mode":          recalled([]Op{a}, first),
			"with another reason":        recalled([]Op{a}, reasoned),
			"with another time":          recalled([]Op{a}, later),
			"with a block_on of its own": recalled([]Op{a, del(20, 30, 1, 204)}, released.on(OnExpiry)),
		},
		RuleEnough: {"never read": closed(a), "read too soon": closed(a, recall(20, 30, open))},
	})
}

func TestEnds(t *testing.T) {
	a, fail := put(0, 10, "a", 200, 1).recorded(), del(20, 30, 1, 204).ending(Failed).because("why")
	open, failed, released, expired := entry("a", 1, ""), entry("a", 1, Failed).told("why"), entry("a", 1, Released), entry("a", 1, Expired)
	timeless := failed
	timeless.EndedAt = ""
	judge(t, map[Rule]map[string][]Op{
		"": {
			"as it was released":          recalled([]Op{a, fail}, failed),
			"a lost release that worked":  recalled([]Op{a, fail.status(0), del(40, 50, 1, 410)}, failed),
			"a lost release that did not": recalled([]Op{a, fail.status(503)}, expired),
			"either with the key":         recalled([]Op{a, fail.status(0).keyed(), del(40, 50, 1, 204).keyed()}, failed),
			"finished, and then freed":    recalled([]Op{a, finish(12, 15, 1, 500, 204), fail}, released),
			"perhaps finished first":      recalled([]Op{a, finish(12, 15, 1, 500, 0), fail}, released),
		},
		RuleHistory: {
			"another end":                   recalled([]Op{a, fail}, released.told("why")),
			"another reason":                recalled([]Op{a, fail}, failed.told("")),
			"without its time":              recalled([]Op{a, fail}, timeless),
			"expired although released":     recalled([]Op{a, fail}, expired),
			"expired although finished":     recalled([]Op{a, finish(12, 15, 1, 500, 204)}, expired),
			"failed although finished":      recalled([]Op{a, finish(12, 15, 1, 500, 204), fail}, failed),
			"released by nobody":            recalled([]Op{a}, released),
			"by a release that was refused": recalled([]Op{a, del(2000, 2010, 1, 410)}, released),
			"by the lost one of two":        recalled([]Op{a, del(12, 15, 1, 0), fail}, released),
			"before its release":            recalled([]Op{a, recall(12, 15, failed), fail}, failed),
			"expired before its deadline":   recalled([]Op{a, post(500, 510, 1, 200), recall(1200, 1210, expired)}, expired),
			"expired, and soon followed":    recalled([]Op{a, fail.status(0), put(40, 50, "b", 200, 2)}, expired),
			"expired, and then renewed":     recalled([]Op{put(0, 10, "a", 0, 0).recorded(), recall(1100, 1110, expired), get(1200, 1210).holder("a", 1)}, expired),
			"open after its release":        recalled([]Op{a, fail, recall(40, 50, open)}, failed),
			"open for ever":                 recalled([]Op{a}, open),
			"changed":                       recalled([]Op{a, fail.status(0), recall(40, 50, failed)}, expired),
		},
	})
}

func TestPrevious(t *testing.T) {
	a, b := entry("a", 1, Released), entry("b", 2, Released)
	two := []Op{put(0, 10, "a", 200, 1).recorded(), del(20, 30, 1, 204), put(40, 50, "b", 200, 2).recorded().following(a), del(60, 70, 2, 204)}
	then := func(ops ...Op) []Op { return slices.Concat(two, ops) }
	c, last := put(2000, 2010, "c", 200, 4).recorded(), entry("c", 4, Expired)
	untold, expired := put(80, 90, "u", 0, 0).recorded(), entry("u", 3, Expired)
	judge(t, map[Rule]map[string][]Op{
		"": {
			"the last":                 recalled(then(c.following(b)), last, b, a),
			"past a plain hold":        recalled(then(put(80, 90, "p", 200, 3), c.following(b)), last, b, a),
			"past one that is undone":  recalled(then(untold, get(100, 110).holder("u", 3), c.following(b)), last, b, a),
			"one that nobody heard of": recalled(then(untold, c.following(expired)), last, expired, b, a),
			"none for a reader":        recalled(then(c.shared()), last.reader(), b, a),
			"only of the name in path": bothRecalled(then(c.through("m").also("n")), []Hold{last}, []Hold{last, b, a}),
		},
		RulePrevious: {
			"missing":               recalled(then(c), last, b, a),
			"stale":                 recalled(then(c.following(a)), last, b, a),
			"past an untold expiry": recalled(then(untold, c.following(b)), last, expired, b, a),
			"for a plain hold":      recalled(then(put(80, 90, "p", 200, 3).following(b)), b, a),
			"without its end":       recalled(then(put(80, 90, "u", 200, 3).recorded().following(b), c.following(entry("u", 3, ""))), last, expired, b, a),
		},
	})
}

func TestARecordedGrantThatNobodyHeardOfKeepsItsPlaceForLess(t *testing.T) {
	history := func(hungUp Op) []Op {
		return recalled([]Op{put(0, 10, "a", 200, 1), hungUp, get(30, 40).holder("a", 1).waiter("b", "x"), del(50, 60, 1, 204), put(400, 410, "c", 200, 3)})
	}
	hungUp := put(20, 45, "b", 0, 0).keeping(500).waiting(900, 0)
	judge(t, map[Rule]map[string][]Op{"": {"recorded": history(hungUp.recorded())}, RuleKeptPlace: {"plain": history(hungUp)}})
}
