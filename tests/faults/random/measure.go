package random

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/zklock/tests/faults/checker"
)

// measures is what a history says about the service, apart from being right.
// They leave out the calls after the workload.
type measures struct {
	outcomes        map[string]int
	calls, definite int

	seconds, secondsWithGrant int

	writeCalls int // grants, replays, renewals, revocations, releases and clearings that succeeded
	grants     int
	// A token is the zxid of its grant: an epoch, and the number of writes in it.
	zkWrites, grantingWrites int64
}

func epoch(token int64) int64 { return token >> 32 }

func measure(history []checker.Op, elapsed time.Duration) measures {
	m := measures{outcomes: map[string]int{}, seconds: int(elapsed / time.Second)}
	granting, writesIn, tokens := map[int]bool{}, map[int64]int64{}, map[int64]bool{}
	for i := range history {
		op := &history[i]
		if !op.IsCall() || op.Sent > elapsed {
			continue
		}
		m.outcomes[outcomeOf(op)]++
		m.calls++
		m.definite += oneIf(op.Definite())
		m.writeCalls += oneIf(op.Kind != checker.Inspect && op.Page == nil && op.Status/100 == 2)
		if op.NewGrant() {
			m.grants++
			tokens[op.Token] = true
			writesIn[epoch(op.Token)] = max(writesIn[epoch(op.Token)], op.Token&(1<<32-1))
			if second := int(op.Done / time.Second); second < m.seconds {
				granting[second] = true
			}
		}
	}
	for _, writes := range writesIn {
		m.zkWrites += writes
	}
	m.secondsWithGrant, m.grantingWrites = len(granting), int64(len(tokens))
	return m
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

func outcomeOf(op *checker.Op) string {
	kind := string(op.Kind)
	if op.Kind == checker.Inspect && op.After != "" {
		kind = "watch"
	}
	switch {
	case op.Status == 0:
		return kind + " unanswered"
	case op.Revoked:
		return kind + " 410 revoked"
	case op.BlockedBy != nil:
		return fmt.Sprint(kind, " ", op.Status, " blocked")
	case op.Replayed:
		return kind + " 200 replayed"
	case kind == "watch" && op.Version == op.After:
		return kind + " 200 unchanged"
	}
	return fmt.Sprint(kind, " ", op.Status)
}

// recoveries returns, for each fault of a kind, the time from its start to the answer
// of the first grant under a new leader. A grant that the old one had made may still
// be on its way, and proves nothing.
func recoveries(history []checker.Op, kind string) (times []time.Duration) {
	firstGrant := map[int64]time.Duration{} // by epoch
	var deaths []time.Duration
	for i := range history {
		switch op := &history[i]; {
		case op.Kind == checker.Fault && strings.HasPrefix(op.Name, kind+" "):
			deaths = append(deaths, op.Sent)
		case op.NewGrant():
			if at, known := firstGrant[epoch(op.Token)]; !known || op.Done < at {
				firstGrant[epoch(op.Token)] = op.Done
			}
		}
	}
	for _, death := range deaths {
		var later []time.Duration
		for _, at := range firstGrant {
			if at > death {
				later = append(later, at-death)
			}
		}
		if len(later) > 0 {
			times = append(times, slices.Min(later))
		}
	}
	return times
}

// spread describes a distribution in seconds.
func spread(times []time.Duration) string {
	if len(times) == 0 {
		return "none"
	}
	sorted := slices.Sorted(slices.Values(times))
	at := func(percent int) float64 { return sorted[(len(sorted)*percent+99)/100-1].Seconds() }
	return fmt.Sprintf("%d; median %.3f s, p90 %.3f s, p99 %.3f s, max %.3f s", len(sorted), at(50), at(90), at(99), at(100))
}

func ratio[A, B int | int64](part A, whole B) float64 { return float64(part) / float64(max(whole, 1)) }
