package checker

import (
	"cmp"
	"slices"
	"time"
)

// index is a history, sorted out for the rules.
type index struct {
	calls  map[string][]*Op // by name, with an inspection for each entry of a list and a part of each call on several names
	lists  []*Op            // those that were answered, earliest sent first
	faults []*Op
	audits []*Op
	reads  map[int][]*Op // each replica's answered inspections of one lock, by Done
	quiet  Periods
	bound  time.Duration // of the rule progress
}

func newIndex(history []Op) *index {
	x := &index{calls: map[string][]*Op{}, reads: map[int][]*Op{}, quiet: QuietPeriods(history), bound: baseBound}
	for i := range history {
		switch op := &history[i]; op.Kind {
		case Fault:
			x.faults = append(x.faults, op)
		case Audit:
			x.audits = append(x.audits, op)
		case Link:
			x.bound = max(x.bound, baseBound+boundTrips*op.RoundTrip)
		case Leftover, Probe:
		case List:
			x.addList(op)
		default:
			x.calls[op.Name] = append(x.calls[op.Name], op)
			if op.inspected() {
				x.reads[op.Replica] = append(x.reads[op.Replica], op)
			}
		}
	}
	x.spreadOverNames()
	slices.SortFunc(x.lists, func(a, b *Op) int { return cmp.Compare(a.Sent, b.Sent) })
	for _, reads := range x.reads {
		slices.SortFunc(reads, func(a, b *Op) int { return cmp.Compare(a.Done, b.Done) })
	}
	return x
}

func (x *index) addList(list *Op) {
	if !list.succeeded() || list.Page == nil {
		return
	}
	x.lists = append(x.lists, list)
	for _, e := range list.Page.Entries {
		x.calls[e.Name] = append(x.calls[e.Name], &Op{
			Kind: Inspect, Name: e.Name, Held: e.Held, Holders: e.Holders, Unshown: e.Unshown, Waiters: e.Waiters,
			BlockedBy: e.BlockedBy, listed: true,
			Client: list.Client, Replica: list.Replica, Sent: list.Sent, Done: list.Done, Status: list.Status,
		})
	}
}
