package client

import (
	"maps"
	"slices"
	"sync"
	"time"
)

// clockCheckInterval is the longest between two looks at the leases, because timers stand
// still during system suspend.
const clockCheckInterval = 250 * time.Millisecond

// renewer decides when a client's locks are renewed, and ends those that are overdue. It
// never waits on the network, so it does that on time whatever the replicas do.
//
// When a lease falls due, all that are half way there go in the same request. So
// leases soon fall into step, and a thousand need one or two requests each time.
type renewer struct {
	client *Client

	mu sync.Mutex
	// locks has those that have not ended. The value says whether a batch is renewing it.
	locks    map[*Lock]bool
	timer    *time.Timer // calls look; nil if there are no locks
	nextLook time.Time
}

// add takes on a new lock, or one whose batch is done with it.
func (r *renewer) add(l *Lock) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if t, live := l.timing(); live {
		r.locks[l] = false
		r.lookWithin(min(t.dueIn, t.endsIn, clockCheckInterval))
	}
}

// remove forgets a lock that has ended.
func (r *renewer) remove(l *Lock) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.locks, l)
	if len(r.locks) == 0 {
		r.stopTimer()
	}
}

func (r *renewer) all() []*Lock {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Collect(maps.Keys(r.locks))
}

func (r *renewer) lookWithin(d time.Duration) {
	if at := time.Now().Add(d); r.timer == nil || at.Before(r.nextLook) {
		r.stopTimer()
		r.nextLook = at
		r.timer = time.AfterFunc(d, r.look)
	}
}

func (r *renewer) stopTimer() {
	if r.timer != nil {
		r.timer.Stop()
		r.timer = nil
	}
}

// look starts the renewals that are due, and plans the next look.
func (r *renewer) look() {
	r.mu.Lock()
	defer r.mu.Unlock()
	var halfDue []*Lock
	someAreDue := false
	next := clockCheckInterval
	for l, inBatch := range r.locks {
		t, live := l.timing()
		if !live {
			delete(r.locks, l)
			continue
		}
		next = min(next, t.endsIn)
		if inBatch {
			continue
		}
		if t.dueIn <= t.renewAfter/2 {
			halfDue = append(halfDue, l)
		}
		if t.dueIn > 0 {
			next = min(next, t.dueIn)
		} else {
			someAreDue = true
		}
	}
	if someAreDue {
		for locks := range slices.Chunk(halfDue, MaxRenewals) {
			for _, l := range locks {
				r.locks[l] = true
			}
			go r.client.renewBatch(locks)
		}
	}
	r.stopTimer()
	if len(r.locks) > 0 {
		r.lookWithin(next)
	}
}
