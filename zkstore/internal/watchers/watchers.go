// Package watchers serves blocking GETs. However many follow one lock, a replica
// reads it once for each change, and paces its answers so that the watchers cannot
// take the processor from the lock's holders.
package watchers

import (
	"context"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"example.com/zklock/internal/clock"
	"example.com/zklock/internal/lock"
)

const (
	// After a reading, a lock is left alone for minPause, and for longer after many
	// answers or a long listing.
	minPause       = 10 * time.Millisecond
	pausePerAnswer = 600 * time.Microsecond
	pausePerNode   = 20 * time.Microsecond
	maxPause       = 4 * time.Second
	// pollInterval is about how often a lock is read although nothing said that it changed.
	pollInterval = 20 * time.Second
)

// Reading is a lock at one moment.
type Reading struct {
	Version string
	Nodes   int
	// State describes the lock as it was at that moment or a later one.
	State func(ctx context.Context) (lock.State, error)
	// AwaitChange returns when the lock may have changed since, or ctx ends.
	AwaitChange func(ctx context.Context)
}

// Read reads a lock. If current is set, it reflects every write answered before the call.
type Read func(ctx context.Context, name lock.Name, current bool) (Reading, error)

// Hub has a feed for each lock that is being watched on this replica.
type Hub struct {
	life    context.Context
	read    Read
	timeout time.Duration

	mu    sync.Mutex
	feeds map[lock.Name]*feed
}

// feed is guarded by Hub.mu.
type feed struct {
	watchers  map[*watcher]struct{}
	arrivals  bool               // some watcher has come since the last reading began
	interrupt context.CancelFunc // ends the wait for a change
}

type watcher struct {
	after  string
	answer chan answer
}

type answer struct {
	state lock.State
	err   error
}

// New makes a Hub whose feeds end with life. timeout bounds one reading.
func New(life context.Context, read Read, timeout time.Duration) *Hub {
	return &Hub{life: life, read: read, timeout: timeout, feeds: map[lock.Name]*feed{}}
}

// Await returns a current state of the lock whose version is not after, or the
// cause of ctx's ending. Other callers may share that state.
func (h *Hub) Await(ctx context.Context, name lock.Name, after string) (lock.State, error) {
	w := &watcher{after: after, answer: make(chan answer, 1)}
	h.mu.Lock()
	f := h.feeds[name]
	if f == nil {
		f = &feed{watchers: map[*watcher]struct{}{}, interrupt: func() {}}
		h.feeds[name] = f
		go h.run(name, f)
	}
	f.watchers[w], f.arrivals = struct{}{}, true
	f.interrupt()
	h.mu.Unlock()

	select {
	case a := <-w.answer:
		return a.state, a.err
	case <-ctx.Done():
		h.mu.Lock()
		defer h.mu.Unlock()
		if delete(f.watchers, w); len(f.watchers) == 0 {
			f.interrupt()
		}
		return lock.State{}, context.Cause(ctx)
	}
}

func (h *Hub) run(name lock.Name, f *feed) {
	for {
		present, current := h.beginRound(name, f)
		if len(present) == 0 {
			return
		}
		var (
			reading  Reading
			answered int
			err      error
			serving  sync.WaitGroup
		)
		// Reading takes a deep stack, which thousands of waiting feeds must not keep.
		serving.Go(func() { reading, answered, err = h.serve(name, f, present, current) })
		serving.Wait()
		pause := minPause + time.Duration(answered)*pausePerAnswer + time.Duration(reading.Nodes)*pausePerNode
		_ = clock.Sleep(h.life, min(pause, maxPause)) // once life has ended, reading fails and answers everybody
		if err != nil {
			continue
		}
		waiting, stop := context.WithTimeout(h.life, pollInterval/2+rand.N(pollInterval))
		h.mu.Lock()
		if f.interrupt = stop; f.arrivals || len(f.watchers) == 0 {
			stop()
		}
		h.mu.Unlock()
		reading.AwaitChange(waiting)
		stop()
	}
}

// beginRound returns the watchers that the next reading may answer, which are those
// that came before it. If there are none, the feed ends.
func (h *Hub) beginRound(name lock.Name, f *feed) (present []*watcher, arrivals bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(f.watchers) == 0 {
		delete(h.feeds, name)
	}
	arrivals, f.arrivals = f.arrivals, false
	return slices.Collect(maps.Keys(f.watchers)), arrivals
}

// serve reads the lock, and answers the watchers for whom it has changed.
func (h *Hub) serve(name lock.Name, f *feed, present []*watcher, current bool) (reading Reading, answered int, err error) {
	ctx, cancel := context.WithTimeout(h.life, h.timeout)
	defer cancel()
	reading, err = h.read(ctx, name, current)
	state := lock.State{Version: reading.Version}
	changed := func(w *watcher) bool { return w.after != state.Version }
	if err == nil && slices.ContainsFunc(present, changed) {
		state, err = reading.State(ctx)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, w := range present {
		if err != nil || changed(w) {
			delete(f.watchers, w)
			w.answer <- answer{state, err}
			answered++
		}
	}
	return reading, answered, err
}
