package random

import (
	"sync/atomic"
	"time"

	"example.com/zklock/tests/faults/checker"
)

const (
	// pacedEntries is about how many holds a run records, however long it is. Every snapshot
	// has them all, so many more would cost the run its rate of calls.
	pacedEntries = 10_000
	// headStart is the time whose share of them is there from the start.
	headStart = 10 * time.Second
	// maxEntries is well below the 100,000 from which zklock forgets the oldest. No name
	// is used for long enough to get near its own bound of 1,000.
	maxEntries = 50_000
)

// quota spreads the recorded holds over a run, and keeps them so few that none is trimmed.
type quota struct {
	start    time.Time
	duration time.Duration
	entries  atomic.Int64 // that there may be
}

func newQuota(duration time.Duration) *quota { return &quota{start: time.Now(), duration: duration} }

func (q *quota) count(op *checker.Op) {
	if op.Recorded && (op.NewGrant() || op.Unknown()) {
		q.entries.Add(int64(1 + len(op.Also)))
	}
}

func (q *quota) hasRoom() bool { return q.entries.Load() < maxEntries }

// onPace reports whether the run has recorded less than its share so far.
func (q *quota) onPace() bool {
	return q.hasRoom() && ratio(q.entries.Load(), pacedEntries) < (time.Since(q.start)+headStart).Seconds()/q.duration.Seconds()
}
