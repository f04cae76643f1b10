package bench

import (
	"context"
	"sync"
	"time"

	"example.com/zklock/internal/clock"
)

// Sleep waits for d or for the end of ctx, and reports whether ctx is still alive.
func Sleep(ctx context.Context, d time.Duration) bool { return clock.Sleep(ctx, d) == nil }

func sleepUntil(ctx context.Context, t time.Time) bool { return Sleep(ctx, time.Until(t)) }

// pace calls step count times on a fixed schedule, which a slow step does not
// move. It returns when the last step's slot is over, or when ctx ends.
func pace(ctx context.Context, count int, perSecond float64, step func(i int, due time.Time)) {
	start := time.Now()
	for i := 0; ; i++ {
		due := start.Add(time.Duration(float64(i) / perSecond * float64(time.Second)))
		if !sleepUntil(ctx, due) || i == count {
			return
		}
		step(i, due)
	}
}

// taskLimiter runs a bounded number of tasks at once.
type taskLimiter struct {
	running chan struct{}
	tasks   sync.WaitGroup
}

func newTaskLimiter(size int) *taskLimiter { return &taskLimiter{running: make(chan struct{}, size)} }

// start waits until fewer tasks than the limit are running, and then starts this one.
func (l *taskLimiter) start(task func()) {
	l.running <- struct{}{}
	l.tasks.Go(func() {
		task()
		<-l.running
	})
}

func (l *taskLimiter) wait() { l.tasks.Wait() }
