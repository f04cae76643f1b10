package checker

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// probed has a server answer a probe at each step from one time to another.
func probed(server, from, to, step int) (ops []Op) {
	for at := from; at <= to; at += step {
		ops = append(ops, call(Probe, at, at, 0, 0).only(server))
	}
	return ops
}

func period(from, to, healed int) Period { return Period{ms(from), ms(to), ms(healed)} }

func TestWhatIsQuiet(t *testing.T) {
	steady := probed(0, 0, 60_000, 100)
	around := func(middle []Op, resumed int) []Op {
		return slices.Concat(steady, probed(1, 0, 20_000, 100), middle, probed(1, resumed, 60_000, 100))
	}
	for name, c := range map[string]struct {
		history []Op
		want    Periods
	}{
		"no probes":           {[]Op{get(0, 10), get(60_000, 60_010)}, nil},
		"no faults":           {steady, Periods{period(0, 60_000, 0)}},
		"a server's own span": {slices.Concat(steady, probed(1, 5000, 30_000, 100)), Periods{period(5000, 30_000, 5000)}},
		"faults that overlap": {slices.Concat(steady, []Op{fault(20_000, 30_000, ""), fault(21_000, 22_000, "")}),
			Periods{period(0, 20_000, 0), period(40_000, 60_000, 30_000)}},
		"too short to judge":       {slices.Concat(steady, []Op{fault(5000, 45_000, "")}), nil},
		"zklock's own failures":    {slices.Concat(steady, []Op{get(20_000, 29_000).status(503)}), Periods{period(0, 60_000, 0)}},
		"a pause that is no hitch": {around(nil, 20_400), Periods{period(0, 60_000, 0)}},
		"a short hitch":            {around(nil, 20_600), Periods{period(0, 20_000, 0), period(23_600, 60_000, 20_600)}},
		"a long hitch":             {around(nil, 25_000), Periods{period(0, 19_100, 0), period(35_000, 60_000, 25_900)}},
		"a server that crawls":     {around(probed(1, 20_300, 29_900, 300), 30_000), Periods{period(0, 19_600, 0), period(31_400, 60_000, 30_300)}},
	} {
		t.Run(name, func(t *testing.T) { require.Equal(t, c.want, QuietPeriods(c.history)) })
	}
}
