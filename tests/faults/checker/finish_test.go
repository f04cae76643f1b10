package checker

import "testing"

func finish(sent, done int, token int64, keep, status int) Op {
	op := call(Finish, sent, done, status, token)
	op.TTL = ms(keep)
	return op
}

func TestFinishes(t *testing.T) {
	a, short, long := put(0, 10, "a", 200, 1), finish(20, 30, 1, 200, 204), finish(20, 30, 1, 3000, 204)
	finished := Holder{Owner: "a", Token: 1, Finished: true}
	judge(t, map[Rule]map[string][]Op{
		"": {
			"not renewed, and still held":  closed(a, long, post(40, 50, 1, 410), get(2900, 2910).showing(finished), put(3010, 3020, "b", 200, 2)),
			"for less than its TTL":        closed(a, short, put(210, 220, "b", 200, 2)),
			"a renewal that crosses it":    closed(a, short, post(25, 35, 1, 200), put(210, 220, "b", 200, 2)),
			"perhaps for less":             closed(a, short.status(0), put(210, 220, "b", 200, 2)),
			"perhaps not at all":           closed(a, long.status(503), post(40, 50, 1, 200), put(1030, 1040, "b", 200, 2)),
			"freed by a release":           closed(a, long, del(40, 50, 1, 204), put(60, 70, "b", 200, 2)),
			"revoked, and so released":     closed(a, revoke(12, 15, 1, 202), long, put(40, 50, "b", 200, 2)),
			"a repeat after it has gone":   closed(a, short.keyed(), get(300, 310), finish(400, 410, 1, 200, 204).keyed()),
			"its key is free for a reader": closed(a.shared(), long, put(40, 50, "a", 200, 2).shared(), get(60, 70).showing(finished).holder("a", 2)),
		},
		RuleFinished: {
			"renewed":            closed(a, long, post(40, 50, 1, 200)),
			"replayed":           closed(a, long, put(40, 50, "a", 200, 1).replayed()),
			"renewed once shown": closed(a, long.status(0), get(40, 50).showing(finished), post(60, 70, 1, 200)),
			"not shown so":       closed(a, long, get(40, 50).holder("a", 1)),
			"nobody finished it": closed(a, get(40, 50).showing(finished)),
		},
		RuleDeadline: {
			"freed at once":           closed(a, short, get(40, 50)),
			"freed at its old TTL":    closed(a, long, put(2000, 2010, "b", 200, 2)),
			"sooner than either time": closed(a, short.status(0), put(100, 110, "b", 200, 2)),
			"revoked only afterwards": closed(a, long, revoke(40, 50, 1, 202), put(60, 70, "b", 200, 2)),
			"a 410 before the finish": closed(a, post(12, 15, 1, 410), long),
		},
		RuleLinearizable: {"of a lease that had gone": closed(a, del(12, 15, 1, 204), short)},
		RuleReleaseKey:   {"a repeat is refused": closed(a, short.keyed(), finish(400, 410, 1, 200, 410).keyed())},
	})
}

func TestAFinishedLeaseEndsOnTime(t *testing.T) {
	a, service := put(0, 10, "a", 200, 1).living(5000), serving(0, 0, 9000, 20)
	shown := func(at int) Op { return get(at, at+10).showing(Holder{Owner: "a", Token: 1, Finished: true}) }
	waiter := put(100, 10_000, "w", 200, 2).waiting(12_000, 9800)
	judge(t, map[Rule]map[string][]Op{
		"": {
			"kept beyond its TTL": beside(service, a, finish(20, 30, 1, 7000, 204), shown(40), shown(7000).on(9)),
			"a waiter behind it":  calm(a, finish(20, 30, 1, 9000, 204), waiter),
		},
		RuleOnTime:   {"kept for its old TTL": beside(service, a, finish(20, 30, 1, 200, 204), shown(40), shown(1200).on(9))},
		RuleProgress: {"a waiter after it": calm(a, finish(20, 30, 1, 200, 204), get(300, 310), waiter)},
	})
}
