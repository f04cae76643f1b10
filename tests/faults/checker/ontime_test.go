package checker

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// serving has a replica answer one inspection of another name after another, each
// of which takes the given time.
func serving(replica, from, to, each int) (ops []Op) {
	for at := from; at+each <= to; at += each {
		ops = append(ops, get(at, at+each).on(replica).prefix("other"))
	}
	return ops
}

func beside(service []Op, ops ...Op) []Op { return closed(slices.Concat(service, ops)...) }

// held is a sighting through a replica that has no duty, since it never serves steadily.
func held(at int) Op { return get(at, at+10).holder("a", 1).on(9) }

func TestALateExpiryFails(t *testing.T) {
	a := put(0, 10, "a", 200, 1)
	first, second := serving(0, 0, 9000, 20), serving(1, 0, 9000, 20)
	for name, history := range map[string][]Op{
		"its replica made the grant":   beside(first, a, held(1800)),
		"its replica made the renewal": beside(second, a, post(500, 510, 1, 200).on(1), held(2300)),
		"its replica made the replay":  beside(second, a, put(500, 510, "a", 200, 1).replayed().on(1), held(2300)),
		"its replica showed it":        beside(second, a, get(500, 510).holder("a", 1).on(1), held(2300)),
		"its replica refused another":  beside(second, a, put(500, 510, "b", 409, 0).holder("a", 1).on(1), held(2300)),
		"shown again after a restart":  beside(first, a, fault(100, 200, Restart), get(500, 510).holder("a", 1), held(2300)),
		"another replica restarted":    beside(first, a, fault(100, 200, Restart).on(1), held(1800)),
		"an election restarts nothing": beside(serving(0, 1500, 9000, 20), a, fault(500, 4000, Election), held(2300)),
		"renewed much too late":        beside(first, a, post(1800, 1810, 1, 200)),
		"released much too late":       beside(first, a, del(1800, 1810, 1, 204)),
		"seen in a list":               beside(first, a, list(1800, 1810).entry("n", "a", 1)),
	} {
		t.Run(name, func(t *testing.T) { require.Equal(t, []Rule{RuleOnTime}, broken(history, Options{})) })
	}
}

func TestALateExpiryIsExcused(t *testing.T) {
	a := put(0, 10, "a", 200, 1)
	first, second := serving(0, 0, 9000, 20), serving(1, 0, 9000, 20)
	for name, history := range map[string][]Op{
		"within the allowance":        beside(first, a, held(1750)),
		"its replica restarted":       beside(first, a, fault(100, 200, Restart), held(5000)),
		"restart in the allowance":    beside(first, a, fault(1100, 1200, Restart), held(5000)),
		"its replica does not serve":  beside(second, a, held(5000)),
		"its replica serves in fits":  beside(slices.Concat(serving(0, 0, 1500, 20), serving(0, 1900, 2500, 20)), a, held(5000)),
		"its replica is starved":      beside(serving(0, 0, 9000, 250), a, held(3000)),
		"renewed through another":     beside(first, a, post(500, 510, 1, 200).on(1), held(5000)),
		"shown during the renewal":    beside(first, a, post(500, 510, 1, 200).on(1), get(505, 520).holder("a", 1), held(5000)),
		"a renewal may land later":    beside(first, a, post(100, 110, 1, 503).on(1), get(500, 510).holder("a", 1), held(5000)),
		"a duplicate may land later":  beside(first, put(0, 5, "a", 0, 0).on(1), a, held(5000)),
		"its replica only listed it":  beside(second, a, list(500, 510).entry("n", "a", 1).on(1), held(5000)),
		"the sighting began too soon": beside(first, a, get(900, 5000).holder("a", 1).on(9)),
	} {
		t.Run(name, func(t *testing.T) { require.Empty(t, Check(history, Options{}).Violations) })
	}
}

func TestOnlyExpiriesThatWereSeenInTimeCount(t *testing.T) {
	a, steady := put(0, 9, "a", 200, 1), serving(0, 0, 9000, 20)
	for name, c := range map[string]struct {
		history []Op
		silent  int
		want    []Expiry
	}{
		"watched":     {beside(steady, a, watch(900, 1060, "v1", "0")), 1, []Expiry{{Late: ms(50)}}},
		"handed over": {beside(steady, a, put(900, 1080, "b", 200, 2).waiting(500, 0), del(1090, 1100, 2, 204)), 1, []Expiry{{Late: ms(70)}}},
		"after an election": {beside(serving(0, 1980, 9000, 20), a, fault(500, 4000, Election), get(2090, 2100).on(9)), 1,
			[]Expiry{{Late: ms(100), Outage: true, Election: true}}},
		"nobody looked": {beside(steady, a), 1, nil},
		"released":      {beside(steady, a, del(20, 30, 1, 204), get(1050, 1060)), 0, nil},
	} {
		t.Run(name, func(t *testing.T) {
			report := Check(c.history, Options{})
			require.Empty(t, report.Violations)
			require.Equal(t, c.silent, report.SilentHolders)
			require.Equal(t, c.want, report.Expiries)
		})
	}
}
