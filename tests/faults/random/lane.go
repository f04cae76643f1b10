package random

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"example.com/zklock/tests/faults/checker"
	"example.com/zklock/tests/harness"
)

// fault breaks something for a while, and returns once it has recovered. It
// draws only from its own random, so that timing cannot shift the schedule.
//
// The line that it returns has its target as the Name. It may leave Sent out.
type fault struct {
	kind   string
	inject func(ctx context.Context, random *rand.Rand, lasts time.Duration) (line checker.Op, err error)
}

// lane is a series of faults, one at a time. Lanes overlap each other.
type lane struct {
	faults []fault
	rest   time.Duration // the mean pause after a fault, once each kind has had a turn

	random *rand.Rand
	rounds int    // dealt so far
	turns  []turn // those that are left of the latest
}

// turn is one entry of a lane's schedule.
type turn struct {
	fault       int
	lasts, rest time.Duration
	seed        uint64
}

// deal shuffles the lane's faults into a round, so that every kind comes early.
func (l *lane) deal() {
	rest := l.rest
	if l.rounds == 0 {
		rest = min(rest, time.Second)
	}
	l.rounds++
	for _, i := range l.random.Perm(len(l.faults)) {
		l.turns = append(l.turns, turn{
			fault: i, lasts: between(l.random, time.Second, 3500*time.Millisecond),
			rest: between(l.random, rest/2, rest*3/2), seed: l.random.Uint64(),
		})
	}
}

// run injects faults until ctx ends, and finishes the one in hand. The next call goes on
// from there.
func (l *lane) run(ctx context.Context, log *recorder) error {
	for {
		if len(l.turns) == 0 {
			l.deal()
		}
		t := l.turns[0]
		if !sleep(ctx, t.rest) {
			return nil
		}
		l.turns = l.turns[1:]
		f, began := l.faults[t.fault], log.now()
		healing, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*harness.Patience)
		line, err := f.inject(healing, rand.New(rand.NewPCG(t.seed, 0)), t.lasts)
		cancel()
		line.Sent = max(line.Sent, began)
		log.fault(f.kind, line)
		if err != nil {
			return fmt.Errorf("%s %s, begun at %v: %w", f.kind, line.Name, began, err)
		}
	}
}
