package checker

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestGoodHistoriesPass(t *testing.T) {
	a := put(0, 10, "a", 200, 1)
	for name, history := range map[string][]Op{
		"hand-over": closed(a, put(20, 30, "b", 409, 0).holder("a", 1), post(40, 50, 1, 200), del(60, 70, 1, 204),
			del(80, 90, 1, 410), put(100, 110, "c", 200, 2)),
		"expiry at the deadline":    closed(a, put(990, 1000, "b", 200, 2), post(1010, 1020, 1, 410)),
		"release with no answer":    closed(a, del(20, 30, 1, 0), put(40, 50, "b", 200, 2)),
		"release that lands late":   closed(a, del(20, 30, 1, 503), get(40, 50).holder("a", 1), get(60, 70)),
		"grant that lands late":     closed(put(0, 10, "a", 503, 0), get(20, 30), get(40, 50).holder("a", 1)),
		"untold grant is undone":    closed(put(0, 10, "a", 0, 0), get(20, 30).holder("a", 1), put(40, 50, "b", 200, 2)),
		"409 from an unseen holder": closed(put(0, 10, "a", 0, 0), put(500, 510, "b", 409, 0)),
		"409 from a waiter": closed(a, put(20, 100, "b", 200, 2).waiting(500, 70), del(30, 40, 1, 204),
			put(50, 60, "c", 409, 0), get(70, 80).waiter("b", "x")),
		"waiter that joins again when its wait is over": closed(a, put(20, 300, "b", 200, 3).waiting(40, 200), get(30, 40).holder("a", 1).waiter("b", "x"),
			del(50, 60, 1, 204), put(70, 80, "c", 200, 2), del(90, 100, 2, 204)),
		"answers that cross": closed(put(0, 2000, "a", 200, 1), put(10, 1500, "b", 200, 2)),
		"readers": closed(a.shared(), put(20, 30, "b", 200, 2).shared(), get(40, 50).holder("a", 1).holder("b", 2),
			put(60, 70, "c", 409, 0).holder("a", 1), del(80, 90, 2, 204), post(100, 110, 1, 200)),
		"some of the readers":       closed(a.shared(), put(20, 30, "b", 200, 2).shared(), get(40, 50).holder("b", 2).andMore(1), post(60, 70, 1, 200)),
		"none of the readers":       closed(a.shared(), get(40, 50).andMore(1), post(60, 70, 1, 200)),
		"the moment of a hand-over": closed(a, put(20, 60, "b", 200, 2).waiting(500, 30), del(50, 60, 1, 204), get(40, 200)),
		"waiter that is shed":       closed(put(0, 100, "a", 429, 0).shared(), get(20, 30).waiter("a", "x"), put(40, 50, "b", 409, 0)),
		"reader behind a writer": closed(a.shared(), put(20, 200, "w", 409, 0).waiting(150, 0),
			put(50, 60, "b", 409, 0).shared().holder("a", 1)),
		"key used again after its grant": closed(a.shared(), put(1100, 1110, "a", 200, 2).shared()),
		"waiter that gave up": closed(a, put(20, 100, "b", 409, 0).waiting(70, 0).holder("a", 1), get(30, 40).holder("a", 1).waiter("b", "x"),
			put(50, 210, "c", 200, 2).waiting(500, 150), del(190, 200, 1, 204)),
		"waiter that lost its place": closed(a, put(20, 7000, "b", 200, 3).waiting(9000, 6900), get(30, 40).holder("a", 1).waiter("b", "x"),
			put(6000, 6010, "c", 200, 2), get(6020, 6030).holder("c", 2).waiter("b", "y"), del(6900, 6910, 2, 204)),
		"late renewal that is kept":              closed(a, post(990, 1010, 1, 200), put(1020, 1990, "b", 200, 2).waiting(2000, 900)),
		"watch that sees a change":               closed(a, watch(20, 60, "v1", "0"), del(40, 50, 1, 204)),
		"watch that sees none":                   closed(a, watch(20, 520, "v1", "v1").holder("a", 1)),
		"list of a held lock":                    closed(a, list(20, 30).entry("n", "a", 1)),
		"lists that cross its grant and release": closed(a, list(5, 30), list(35, 45), del(40, 50, 1, 204)),
		"list after the deadline":                closed(a, list(990, 1010)),
		"list of another prefix":                 closed(a, list(20, 30).prefix("m")),
		"list that fails":                        closed(a, list(20, 30).status(503)),
		"pages that end before it and begin after it": closed(slices.Concat([]Op{a, list(20, 30).entry("m", "z", 9).more(),
			list(40, 50).after("m").entry("o", "z", 9), list(60, 70).more()}, heldElsewhere("m"), heldElsewhere("o"))...),
		"fault that delays an expiry": closed(a, call(Fault, 500, 15_000, 0, 0), get(20_000, 20_010).holder("a", 1)),
	} {
		t.Run(name, func(t *testing.T) { require.Empty(t, Check(history, Options{}).Violations) })
	}
}
