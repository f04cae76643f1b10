package zkstore

import (
	"container/list"
	"context"
	"errors"
	"sync"
	"time"

	"example.com/zklock/internal/lock"
)

// shortQueue is the length of queue that a gate always accepts.
const shortQueue = 256

// gate bounds how many requests of one kind use ZooKeeper at once. With a gate
// for each kind, a flood of one cannot get ahead of the others. It absorbs a
// burst, but once its queue has stood for maxDelay it keeps the queue short, by
// turning newcomers away, until it has caught up.
type gate struct {
	maxDelay time.Duration
	maxQueue int

	mu     sync.Mutex
	free   int
	queue  list.List // of *ticket, oldest first
	behind bool
}

type ticket struct {
	since    time.Time
	admitted chan struct{}
}

// enter reports whether the caller is admitted, and must then call leave.
// A patient caller is not turned away for the queue's delay.
func (g *gate) enter(ctx context.Context, patient bool) bool {
	g.mu.Lock()
	if g.free > 0 {
		g.free--
		g.mu.Unlock()
		return true
	}
	length := g.queue.Len()
	long := length >= shortQueue
	g.behind = g.behind || long && time.Since(g.queue.Front().Value.(*ticket).since) > g.maxDelay
	if length >= g.maxQueue || long && g.behind && !patient {
		g.mu.Unlock()
		return false
	}
	t := &ticket{since: time.Now(), admitted: make(chan struct{})}
	place := g.queue.PushBack(t)
	g.mu.Unlock()

	// The last part of the caller's time is kept for the work itself.
	var late <-chan time.Time
	if deadline, ok := ctx.Deadline(); ok {
		left := time.Until(deadline)
		late = time.After(left - min(left/3, 2*time.Second))
	}
	select {
	case <-t.admitted:
		return true
	case <-late:
	case <-ctx.Done():
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	select {
	case <-t.admitted:
		return true
	default:
		g.queue.Remove(place)
		return false
	}
}

func (g *gate) leave() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if front := g.queue.Front(); front != nil {
		close(g.queue.Remove(front).(*ticket).admitted)
	} else {
		g.free++
		g.behind = false
	}
}

var errOverloaded = lock.Errorf(lock.Overloaded,
	"this replica has more requests than ZooKeeper keeps up with, and did nothing; try again after a pause")

// admit passes a gate. A queue that an outage caused is not called overload.
func (s *Store) admit(ctx context.Context, g *gate, patient bool) error {
	switch {
	case g.enter(ctx, patient):
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case !s.conn.Connected():
		return s.servers.Explain(errors.New("no connection to ZooKeeper"))
	}
	s.shed.Add(1)
	return errOverloaded
}
