package bench

import (
	"context"
	"math"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// keepTakers is how many of keep's acquires may be unanswered at once.
	keepTakers = 256
	// keepTakeTimeout is how long after their schedule the acquires are given up.
	keepTakeTimeout = 30 * time.Second
	// keepWindDown bounds the wait for a holder's turn to release.
	keepWindDown = 3 * time.Second
)

// keepRun is the state of the keep workload. Each lease has a goroutine and a schedule of its
// own, so all that fell due during an outage are offered as soon as it ends.
type keepRun struct {
	*run
	start    time.Time
	inFlight chan struct{} // has an entry for each holder that is renewing or releasing
	over     atomic.Bool   // tells each holder to release at its next turn
}

// keepLeases takes many leases, renews them for the Duration, and releases them.
func keepLeases(ctx context.Context, r *run) error {
	h := &keepRun{run: r, start: time.Now(), inFlight: make(chan struct{}, r.Clients)}
	r.result.Clients = r.Clients
	r.result.OfferedRate = int(math.Round(float64(r.Leases) / r.renewalPeriod().Seconds()))
	keeping, stopKeeping := context.WithCancel(ctx)
	defer stopKeeping()
	taking, stopTaking := context.WithTimeout(ctx, time.Duration(r.Leases)*time.Second/time.Duration(r.Rate)+keepTakeTimeout)
	defer stopTaking()

	var all sync.WaitGroup
	var taken atomic.Int64
	takers := newTaskLimiter(keepTakers)
	pace(taking, r.Leases, float64(r.Rate), func(i int, _ time.Time) {
		takers.start(func() {
			if lease, err := r.acquireWithRetries(taking, r.lockRequest(i, i)); err == nil {
				taken.Add(1)
				all.Go(func() { h.hold(keeping, lease) })
			}
		})
	})
	takers.wait()
	r.result.Leases = int(taken.Load())

	r.stats.forgetSuccesses()
	r.measure("renewals", func() { Sleep(ctx, r.Duration) })
	h.over.Store(true)
	defer time.AfterFunc(keepWindDown, stopKeeping).Stop()
	all.Wait()
	return nil
}

// hold renews one lease at each of its turns, and releases it at the end.
func (h *keepRun) hold(ctx context.Context, lease heldLease) {
	for {
		due := h.nextTurn(lease.Client)
		if !sleepUntil(ctx, due) || h.over.Load() {
			break
		}
		h.inFlight <- struct{}{}
		held := h.renewOnSchedule(ctx, &lease, due)
		<-h.inFlight
		if !held {
			return
		}
		h.done.Add(1)
	}
	h.inFlight <- struct{}{}
	_ = h.release(lease, time.Now()) // A failure has been counted.
	<-h.inFlight
}

// nextTurn spreads the holders evenly over the renewal period. A holder that was
// delayed beyond a turn does not make up for it.
func (h *keepRun) nextTurn(holder int) time.Time {
	period := h.renewalPeriod()
	offset := period / time.Duration(h.Leases) * time.Duration(holder)
	laps := (time.Since(h.start) + period - offset) / period
	return h.start.Add(offset + laps*period)
}
