package checker

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// calm is a history that is quiet for a minute, unless it has faults. Its bound is 3,000.
func calm(ops ...Op) []Op {
	far := Op{Kind: Link, Replica: 1, RoundTrip: ms(100)}
	return closed(slices.Concat(probed(0, 0, 60_000, 100), []Op{far}, ops)...)
}

// crowd is so many readers on replica 0, whose callers hang up.
func crowd(size int) (ops []Op) {
	for i := range size {
		ops = append(ops, put(50, 500, fmt.Sprint("r", i), 0, 0).shared())
	}
	return ops
}

// living gives an acquisition another TTL.
func (o Op) living(ttl int) Op { return o.lengthening(ttl) }

// unlucky waits from 100 for 10,000, in vain.
func unlucky() Op { return put(100, 10_100, "w", 409, 0).waiting(10_000, 0) }

// ghost is a caller that hung up long before. It may have left a waiter, which would
// explain any 409 to the rules of safety.
func ghost() Op { return put(0, 10, "ghost", 0, 0).waiting(500, 0) }

// passers are readers of a semaphore of 100 that come and go without a pause.
func passers(from, to int) (ops []Op) {
	for at := from; at < to; at += 100 {
		ops = append(ops, put(at, at+10, fmt.Sprint("p", at), 200, int64(at)).of(100).slot(0), del(at+20, at+30, int64(at), 204))
	}
	return ops
}

func TestALackOfProgressFails(t *testing.T) {
	const unavailable, overdue, shed, lost, stalled = "a 503", "no answer in time", "a 429", "by its deadline", "left waiting"
	a := put(0, 10, "a", 200, 1)
	long := a.living(20_000)
	for name, c := range map[string]struct {
		history []Op
		detail  string
	}{
		"503 to a PUT":            {calm(put(0, 10, "a", 503, 0)), unavailable},
		"503 to a GET":            {calm(get(0, 10).status(503)), unavailable},
		"503 to a list":           {calm(list(0, 10).status(503)), unavailable},
		"503 to a renewal":        {calm(a, post(20, 30, 1, 503)), unavailable},
		"503 to a revocation":     {calm(a, revoke(20, 30, 1, 503)), unavailable},
		"503 to a release":        {calm(a, del(20, 30, 1, 503)), unavailable},
		"503 in a crowd":          {calm(append(crowd(40), put(100, 110, "a", 503, 0))...), unavailable},
		"503 after the settling":  {calm(fault(0, 1000, ""), get(11_000, 11_010).status(503)), unavailable},
		"a late answer":           {calm(get(0, 5600)), overdue},
		"no answer":               {calm(a, del(20, 7000, 1, 0)), overdue},
		"overdue before a fault":  {calm(get(10_000, 17_000).status(0), fault(16_000, 17_000, "")), overdue},
		"429 to a GET":            {calm(append(crowd(40), get(100, 110).status(429))...), shed},
		"429 to a renewal":        {calm(a, post(20, 30, 1, 429)), shed},
		"429 to a release":        {calm(a, del(20, 30, 1, 429)), shed},
		"429 among a few":         {calm(append(crowd(30), put(100, 110, "a", 429, 0))...), shed},
		"429 after the crowd":     {calm(append(crowd(40), put(600, 610, "a", 429, 0))...), shed},
		"429 on another replica":  {calm(append(crowd(40), put(100, 110, "a", 429, 0).on(1))...), shed},
		"429 for another lock":    {calm(append(crowd(40), put(100, 110, "a", 429, 0).through("m"), get(200, 210).through("m"))...), shed},
		"renewal finds it gone":   {calm(a.living(4000), post(1000, 4100, 1, 410)), lost},
		"renewal comes back late": {calm(a.living(4000), post(900, 910, 1, 200).lasting(4000), post(1900, 5000, 1, 200).lasting(4000)), lost},

		"a free lock":                 {calm(put(0, 3200, "w", 200, 1).waiting(9000, 3100)), stalled},
		"after a release":             {calm(long, del(2000, 2010, 1, 204), put(100, 5100, "w", 200, 2).waiting(9000, 4900)), stalled},
		"after an unanswered release": {calm(long, del(20, 30, 1, 0), get(40, 50), put(100, 5100, "w", 200, 2).waiting(9000, 4900)), stalled},
		"before a rival's late grant": {calm(put(0, 5000, "x", 200, 1).waiting(2900, 4900), unlucky()), stalled},
		"after an expiry":             {calm(a, put(100, 6100, "w", 200, 2).waiting(9000, 5900)), stalled},
		"behind a forgotten waiter":   {calm(ghost(), unlucky()), stalled},
		"two that excuse each other":  {calm(ghost(), unlucky(), put(200, 10_200, "v", 409, 0).waiting(10_000, 0).shared()), stalled},
		"behind one a fault left":     {calm(ghost(), fault(0, 1000, ""), put(5000, 15_000, "w", 409, 0).waiting(10_000, 0)), stalled},
		"behind a place that is over": {calm(long, put(20, 30, "k", 409, 0).keeping(1000).holder("a", 1), del(40, 50, 1, 204),
			unlucky()), stalled},
		"a semaphore with room": {calm(long.of(2).slot(0), put(100, 3200, "w", 200, 2).of(2).slot(1).waiting(9000, 3000)), stalled},
		"passed for ever":       {calm(append(passers(100, 9000), put(100, 9100, "w", 200, 9999).of(100).slot(0).waiting(10_000, 8900))...), stalled},
	} {
		t.Run(name, func(t *testing.T) {
			violations := Check(c.history, Options{}).Violations
			require.NotEmpty(t, violations)
			for _, v := range violations {
				require.Equal(t, RuleProgress, v.Rule, v)
				require.Contains(t, v.Detail, c.detail)
			}
		})
	}
}

func TestALackOfProgressIsExcused(t *testing.T) {
	a := put(0, 10, "a", 200, 1)
	long := a.living(20_000)
	for name, history := range map[string][]Op{
		"503 in a fault":                               calm(fault(10_000, 11_000, ""), get(10_500, 10_510).status(503)),
		"503 while it settles":                         calm(fault(0, 1000, ""), get(10_900, 11_100).status(503)),
		"503 that a fault met":                         calm(fault(10_000, 11_000, ""), get(9900, 10_100).status(503)),
		"503 in a hitch":                               calm(slices.Concat(probed(1, 0, 10_000, 100), probed(1, 11_000, 60_000, 100), []Op{get(9900, 10_500).status(503)})...),
		"a slow answer":                                calm(get(0, 5400)),
		"a caller that hangs up":                       calm(get(0, 700).status(0)),
		"429 in a crowd":                               calm(append(crowd(31), put(100, 110, "a", 429, 0))...),
		"429 as a crowd leaves":                        calm(append(crowd(40), put(400, 600, "a", 429, 0))...),
		"429 as a crowd comes":                         calm(append(crowd(40), put(0, 100, "a", 429, 0))...),
		"a renewal beside the one that made it timely": calm(a, post(100, 200, 1, 200).lengthening(4000), post(150, 4200, 1, 410)),
		"429 to a list":                                calm(list(0, 10).status(429)),
		"a renewal that was late":                      calm(a.living(4000), post(1100, 4100, 1, 410)),
		"a renewal that a fault met":                   calm(put(10_000, 10_010, "a", 200, 1).living(4000), post(11_000, 14_100, 1, 410), fault(13_000, 14_000, "")),

		"granted within the bound": calm(put(0, 2900, "w", 200, 1).waiting(9000, 2800)),
		"behind a holder":          calm(long, unlucky()),
		"behind one that renews":   calm(a.living(5000), post(1000, 1010, 1, 200).lasting(5000), unlucky()),
		"behind an unseen renewal": calm(a.living(5000), post(1000, 1010, 1, 0), unlucky()),
		"behind an unseen holder":  calm(ghost().living(8000), unlucky()),
		"behind a count that an election restarted": calm(a.living(12_000), fault(500, 5000, Election),
			put(10_000, 20_000, "w", 409, 0).waiting(10_000, 0)),
		"behind a kept place": calm(long, put(20, 30, "k", 409, 0).keeping(8000).holder("a", 1), del(40, 50, 1, 204), unlucky()),
		"behind several names": calm(long.through("m"), put(20, 9000, "s", 409, 0).also("m").waiting(8900, 0), unlucky(),
			get(100_000, 100_001).through("m")),
		"a full semaphore":         calm(long.of(1).slot(0), unlucky().of(5)),
		"a reader behind a writer": calm(long.shared(), put(20, 9020, "x", 409, 0).waiting(9000, 0), unlucky().shared()),
		"each waiter in its turn": calm(put(0, 2500, "x", 409, 0).waiting(2500, 0), put(50, 5000, "y", 409, 0).waiting(2900, 0),
			put(100, 7500, "w", 200, 1).waiting(9000, 7300)),
		"behind an unseen holder that met an election": calm(ghost().living(12_000), fault(500, 5000, Election),
			put(10_000, 20_000, "w", 409, 0).waiting(10_000, 0)),
		"a repeat has its place":  calm(ghost(), unlucky(), put(200, 300, "w", 0, 0)),
		"a wait that a fault met": calm(put(10_000, 19_000, "w", 200, 1).waiting(9000, 8900), fault(12_900, 14_000, "")),
	} {
		t.Run(name, func(t *testing.T) { require.Empty(t, Check(history, Options{}).Violations) })
	}
}

func TestTooLittleWasQuiet(t *testing.T) {
	history := calm(put(0, 10, "a", 200, 1).living(5000).waiting(9000, 0), post(20, 30, 1, 200).lasting(5000), del(40, 50, 1, 204),
		fault(20_000, 60_000, ""), put(30_000, 30_010, "b", 200, 2).living(5000).waiting(9000, 0), post(30_020, 30_030, 2, 200).lasting(5000))
	report := Check(history, Options{MinQuiet: 20 * time.Second, MinWaits: 1, MinRenewals: 1})
	require.Empty(t, report.Violations)
	require.Equal(t, 3, report.QuietCalls)
	for _, options := range []Options{{MinQuiet: 21 * time.Second}, {MinWaits: 2}, {MinRenewals: 2}} {
		require.Equal(t, []Rule{RuleEnough}, broken(history, options), "%+v", options)
	}
}
