package checker

import (
	"cmp"
	"slices"
	"sort"
	"time"
)

const (
	// Settling is the time from the end of a fault until progress is promised again. A
	// dead replica's waiters must go first.
	Settling = 10 * time.Second
	// ProbePause is the time between two probes of one server.
	ProbePause = 100 * time.Millisecond

	// hitchSettling is the settling time of a hitch, in multiples of its length. One that
	// is long enough to cost ZooKeeper its leader thus counts as a fault.
	hitchSettling = 5
	// shortestQuiet leaves out a period that has no room for a call to be overdue.
	shortestQuiet = answerLimit + time.Second/2
)

// paces say how long so many probes in a row may take, with their pauses. Anything
// slower is a hitch: a server, the disk or the machine stood still, or crawled.
var paces = []struct {
	probes int
	limit  time.Duration
}{{1, 400 * time.Millisecond}, {10, 2 * time.Second}}

// Period is a time in which progress is promised.
type Period struct {
	From, To time.Duration
	// Healed is the end of the last fault or hitch before it.
	Healed time.Duration
}

// Periods are in order, and do not overlap.
type Periods []Period

// Total is their length.
func (ps Periods) Total() (total time.Duration) {
	for _, p := range ps {
		total += p.To - p.From
	}
	return total
}

// Cover reports whether one period has both times.
func (ps Periods) Cover(from, to time.Duration) bool {
	i := sort.Search(len(ps), func(i int) bool { return ps[i].To >= to })
	return i < len(ps) && ps[i].From <= from
}

// upset is a fault, a hitch, or a time that a server's probes do not reach.
type upset struct{ began, ended, settled time.Duration }

// QuietPeriods reads only the faults and the probes, so no answer of zklock's can
// excuse another.
func QuietPeriods(history []Op) (quiet Periods) {
	var upsets []upset
	probes := map[int][]time.Duration{} // when each server answered them
	for i := range history {
		switch op := &history[i]; op.Kind {
		case Fault:
			upsets = append(upsets, upset{op.Sent, op.Done, op.Done + Settling})
		case Probe:
			probes[*op.OnlyServer] = append(probes[*op.OnlyServer], op.Done)
		}
	}
	if len(probes) == 0 {
		return nil
	}
	for _, answered := range probes {
		slices.Sort(answered)
		upsets = append(upsets, hitches(answered)...)
	}
	slices.SortFunc(upsets, func(a, b upset) int { return cmp.Compare(a.began, b.began) })
	var next Period
	for _, u := range upsets {
		next.To = u.began
		if next.To-next.From >= shortestQuiet {
			quiet = append(quiet, next)
		}
		next.From = max(next.From, u.settled)
		next.Healed = max(next.Healed, u.ended)
	}
	return quiet
}

// hitches finds the times at which one server's probes do not vouch for it.
func hitches(answered []time.Duration) []upset {
	first, last := answered[0], answered[len(answered)-1]
	upsets := []upset{{0, first, first}, {last, never, never}}
	for _, pace := range paces {
		for i := pace.probes; i < len(answered); i++ {
			began, ended := answered[i-pace.probes], answered[i]
			if took := ended - began; took > pace.limit {
				each := took / time.Duration(pace.probes)
				upsets = append(upsets, upset{began, ended, ended + min(hitchSettling*each, Settling)})
			}
		}
	}
	return upsets
}
