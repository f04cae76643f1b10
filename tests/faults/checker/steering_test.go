package checker

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func (o Op) ranked(priority int) Op { o.Priority = priority; return o }
func (o Op) or(name string) Op      { o.Or = append(o.Or, name); return o }
func (o Op) got(name string) Op     { o.Granted = name; return o }

func (o Op) rankedWaiter(owner string, priority int) Op {
	o.Waiters = append(o.Waiters, Waiter{Owner: owner, Since: "x", Priority: priority})
	return o
}

func TestPriorities(t *testing.T) {
	a, freed := put(0, 10, "a", 200, 1), del(100, 110, 1, 204)
	look := func(sent int) Op { return get(sent, sent+5).holder("a", 1) }
	patient := func(sent int, owner string) Op { return put(sent, 5000, owner, 0, 0).waiting(9000, 0) }
	winner := func(sent int, owner string) Op { return put(sent, 120, owner, 200, 2).waiting(900, 0) }
	after := func(holder string) Op { return get(130, 140).holder(holder, 2) }
	both := func(sent int) Op { return look(sent).rankedWaiter("high", 1).rankedWaiter("low", 0) }
	kept := put(20, 30, "k", 409, 0).keeping(900).holder("a", 1)
	judge(t, map[Rule]map[string][]Op{
		"": {
			"a higher one passes": closed(a, patient(20, "low").ranked(-1), look(30).rankedWaiter("low", -1), winner(40, "high"), freed,
				after("high").rankedWaiter("low", -1)),
			"it is shown ahead":      closed(a, patient(20, "low"), look(30).rankedWaiter("low", 0), patient(40, "high").ranked(1), both(50)),
			"it passes a kept place": closed(a, kept, winner(40, "high").ranked(1), freed),
			"the turn may have been decided": closed(a, winner(20, "low"), patient(40, "high").ranked(1), both(98), freed,
				after("low").rankedWaiter("high", 1)),
			"the lock may have expired": closed(a, put(20, 1100, "low", 200, 2).waiting(2000, 0), patient(40, "high").ranked(1), both(998),
				get(1110, 1120).holder("low", 2).rankedWaiter("high", 1)),
			"a reader had room beside the holder": closed(a.shared(), winner(20, "low").shared(), patient(40, "high").ranked(1), both(50), freed,
				after("low").rankedWaiter("high", 1)),
			"the higher one gave up": closed(a, winner(20, "low"), put(40, 70, "high", 409, 0).ranked(1).waiting(20, 0), both(50), freed),
		},
		RuleOrder: {
			"an earlier low one goes first": closed(a, winner(20, "low"), patient(40, "high").ranked(1), both(50), freed,
				after("low").rankedWaiter("high", 1)),
			"the high one is granted second": closed(a, winner(20, "low"), put(40, 150, "high", 200, 3).ranked(1).waiting(900, 0), both(50), freed,
				del(130, 140, 2, 204)),
			"a later low one goes first": closed(a, patient(20, "w"), look(30).rankedWaiter("w", 0), winner(40, "low").ranked(-1), freed,
				after("low").rankedWaiter("w", 0)),
			"a later equal goes first": closed(a, patient(20, "w").ranked(5), look(30).rankedWaiter("w", 5), winner(40, "v").ranked(5), freed,
				after("v").rankedWaiter("w", 5)),
			"shown behind a lower one":   closed(a, patient(20, "low"), patient(40, "high").ranked(1), look(50).rankedWaiter("low", 0).rankedWaiter("high", 1)),
			"shown without its priority": closed(a, patient(40, "high").ranked(1), look(50).rankedWaiter("high", 0)),
			"shown behind a later equal": closed(a, patient(20, "w").ranked(5), look(30).rankedWaiter("w", 5), patient(40, "v").ranked(5),
				look(50).rankedWaiter("v", 5).rankedWaiter("w", 5)),
		},
		RuleKeptPlace: {
			"an equal passes it":    closed(a, kept.ranked(1), winner(40, "v").ranked(1), freed),
			"a lower one passes it": closed(a, kept, winner(40, "low").ranked(-1), freed),
		},
	})
}

func TestOneNameAmongSeveral(t *testing.T) {
	a, b := put(0, 10, "a", 200, 1), put(0, 10, "b", 200, 2).through("m")
	either := func(sent, done, status int, token int64) Op { return put(sent, done, "e", status, token).or("m") }
	ofA, ofB := Holder{Owner: "a", Token: 1, Name: "n"}, Holder{Owner: "b", Token: 2, Name: "m"}
	waited, freed := either(20, 120, 200, 3).got("m").waiting(900, 0), del(100, 110, 2, 204).through("m")
	queued := func(sent int) Op { return get(sent, sent+5).holder("a", 1).waiter("e", "x") }
	kept := either(20, 30, 409, 0).keeping(900).showing(ofA).showing(ofB)
	first := either(0, 10, 200, 1).got("n")
	judge(t, map[Rule]map[string][]Op{
		"": {
			"it gets the free one":      bothClosed(a, either(20, 30, 200, 2).got("m"), post(40, 50, 2, 200).through("m"), get(60, 70).holder("a", 1)),
			"it leaves the other queue": bothClosed(a, b, waited, queued(30), freed, del(130, 140, 1, 204), put(150, 160, "c", 200, 4)),
			"all are held":              bothClosed(a, b, kept),
			"one was held, then the other": bothClosed(a, del(30, 40, 1, 204), either(20, 90, 409, 0).showing(ofB),
				put(50, 60, "b", 200, 2).through("m")),
			"a repeat gets the same name":    bothClosed(first, either(20, 30, 200, 1).got("n").replayed()),
			"another name after a release":   bothClosed(first, del(20, 30, 1, 204), either(40, 50, 200, 2).got("m")),
			"another name after an expiry":   bothClosed(first, either(990, 1010, 200, 2).got("m")),
			"another attempt may still wait": bothClosed(a, b, either(15, 5000, 0, 0).waiting(9000, 0), waited, freed, queued(130)),
			"its kept place became a grant elsewhere": bothClosed(a, b, kept, freed, either(90, 120, 200, 3).got("m").keeping(900),
				del(130, 140, 1, 204), put(150, 160, "c", 200, 4)),
			"a repeat meets a revocation": bothClosed(first, revoke(20, 30, 1, 202), either(40, 50, 410, 0).revoked()),
		},
		RuleOneGrant: {
			"a repeat gets another name": bothClosed(first, either(20, 30, 200, 2).got("m")),
			"a race gets two":            bothClosed(first, either(0, 10, 200, 2).got("m")),
			"an untold grant is shown":   bothClosed(either(0, 5, 0, 0), get(6, 8).holder("e", 1), either(20, 30, 200, 2).got("m"), get(40, 50).holder("e", 1)),
		},
		RuleAnswers:  {"a name that it did not ask for": bothClosed(either(0, 10, 200, 1).got("z"))},
		RuleDeadline: {"a name that is held": bothClosed(b, either(20, 30, 200, 3).got("m"))},
		RuleLinearizable: {
			"refused although one is free": bothClosed(a, either(20, 30, 409, 0).showing(ofA)),
			"it holds the other name too":  bothClosed(either(0, 10, 200, 1).got("m"), del(20, 30, 1, 204).through("m"), get(40, 50).holder("e", 1)),
		},
		RuleOrder: {
			"it still waits for the other": bothClosed(a, b, waited, freed, queued(130)),
			"it is passed": bothClosed(a, b, either(20, 5000, 0, 0).waiting(9000, 0), queued(30), del(40, 50, 1, 204), put(60, 70, "c", 200, 3),
				get(80, 90).holder("c", 3).waiter("e", "x")),
		},
		RuleKeptPlace: {"its place is passed": bothClosed(a, b, kept, freed, put(130, 140, "c", 200, 3).through("m"))},
	})
}

func TestProgressAmongPrioritiesAndChoices(t *testing.T) {
	a, b := put(0, 10, "a", 200, 1).living(20_000), put(0, 10, "b", 200, 2).living(20_000).through("m")
	either := func(done int) Op { return put(20, done, "e", 200, 3).or("m").got("m").waiting(12_000, done-30) }
	next := func(done int) Op { return put(100, done, "w", 200, 4).waiting(12_000, done-110) }
	freedM, freedN := del(4000, 4010, 2, 204).through("m"), del(4000, 4010, 1, 204)
	newcomer := put(3500, 4020, "v", 200, 3).living(20_000).waiting(2000, 500)
	for name, c := range map[string]struct {
		history []Op
		stalled bool
	}{
		"it waits until one is free":      {[]Op{a, b, freedM, either(4100)}, false},
		"it waits although one is free":   {[]Op{a, b, freedM, either(7500)}, true},
		"the next follows on the other":   {[]Op{a, b, freedM, freedN, either(6000), next(8000)}, false},
		"the next is forgotten":           {[]Op{a, b, freedM, freedN, either(4100), next(8000)}, true},
		"a higher priority goes first":    {[]Op{a, freedN, newcomer.ranked(1), unlucky()}, false},
		"a late equal is no excuse":       {[]Op{a, freedN, newcomer, unlucky()}, true},
		"a low one waits for a free lock": {[]Op{a, freedN, newcomer.ranked(1), del(4030, 4040, 3, 204), unlucky()}, true},
	} {
		t.Run(name, func(t *testing.T) {
			history := calm(slices.Concat(c.history, []Op{get(100_000, 100_001).through("m")})...)
			if c.stalled {
				require.Equal(t, []Rule{RuleProgress}, broken(history, Options{}))
			} else {
				require.Empty(t, Check(history, Options{}).Violations)
			}
		})
	}
}
