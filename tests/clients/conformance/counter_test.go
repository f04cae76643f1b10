//go:build clients && unix

package conformance

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

// counterTTL is short, so that a frozen worker is soon replaced. A lease that a
// busy machine loses is just one more fault.
const counterTTL = 4 * time.Second

// counter is a fenced resource. It is read and written in separate requests, so
// two workers at once would lose an update, were the older not refused.
type counter struct {
	mu          sync.Mutex
	value       int
	highest     int64 // of the tokens that it has seen
	staleWrites int
}

func (c *counter) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	token, err := strconv.ParseInt(r.FormValue("token"), 10, 64)
	var value int
	writing := r.Method == http.MethodPut
	if err == nil && writing {
		value, err = strconv.Atoi(r.FormValue("value"))
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if token < c.highest {
		if writing {
			c.staleWrites++
		}
		w.WriteHeader(http.StatusConflict)
		return
	}
	c.highest = token
	if writing {
		c.value = value
	}
	fmt.Fprint(w, c.value)
}

func (c *counter) read() (value, staleWrites int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.value, c.staleWrites
}

// worker makes one client increment the counter again and again.
type worker struct {
	name   string
	client *adapter
	url    string // of the counter

	increments atomic.Int64 // that the counter accepted, as the worker tells it
	// freezeNext asks for the worker to be frozen between its next read and write.
	freezeNext atomic.Bool
	frozen     chan struct{}
}

func startWorker(t *testing.T, p program, shared *counter, proxies ...*proxy) *worker {
	w := &worker{name: p.name, client: startAdapter(t, p, proxies...), frozen: make(chan struct{}, 1)}
	door := httptest.NewServer(http.HandlerFunc(func(response http.ResponseWriter, r *http.Request) {
		// The answer leaves only when this function returns.
		shared.ServeHTTP(response, r)
		if r.Method != http.MethodGet {
			return
		}
		if w.freezeNext.Swap(false) {
			if err := w.client.freeze(); err != nil {
				t.Error(err)
			}
			w.frozen <- struct{}{}
		}
		time.Sleep(30 * time.Millisecond) // This leaves room for an overlap, and for a signal to land.
	}))
	t.Cleanup(door.Close)
	w.url = door.URL
	return w
}

// increment takes the lock, increments the counter and releases the lock.
func (w *worker) increment(lock string) error {
	hold := command{Do: "hold", Name: lock, Owner: w.name, TTLSeconds: counterTTL.Seconds(), WaitSeconds: longWait.Seconds()}
	if _, err := w.client.ask(hold, "holding"); err != nil {
		return err
	}
	result, err := w.client.ask(command{Do: "increment", URL: w.url}, "incremented")
	if err != nil {
		return err
	}
	if result.Accepted {
		w.increments.Add(1)
	}
	ended, err := w.client.ask(command{Do: "finish"}, "ended")
	switch {
	case err != nil:
		return err
	case ended.Outcome == "lost", ended.Outcome == "done" && result.Accepted:
		return nil
	case ended.Outcome == "done":
		return errors.New("a later holder reached the counter during the work, but the client reported no loss")
	}
	return fmt.Errorf("the call ended as %q: %s", ended.Outcome, ended.Detail)
}

// assortedFaults harms every seventh request of each method, with each fault in turn.
func assortedFaults(x *exchange) *answer {
	faults := []fault{
		dropReply, repeat, refuse(http.StatusServiceUnavailable),
		delayReply(300 * time.Millisecond), refuse(http.StatusTooManyRequests),
	}
	if x.nth%7 != 0 {
		return forward(x)
	}
	return faults[x.nth/7%len(faults)](x)
}

func TestAllClientsShareAFencedCounter(t *testing.T) {
	t.Parallel()
	lock, shared, victim := harness.NewKey(), &counter{}, cluster.Replica(t, root)
	proxies := []*proxy{startProxy(t, victim), startProxy(t, service)}
	for _, p := range proxies {
		p.inject(assortedFaults)
	}
	var workers []*worker
	for _, client := range clients {
		workers = append(workers, startWorker(t, client, shared, proxies...))
	}
	stop := keepIncrementing(t, workers, lock)
	defer stop()

	awaitProgress(t, workers, 3)
	require.NoError(t, victim.Kill())
	awaitProgress(t, workers, 3)
	for _, w := range workers {
		freezeUntilOvertaken(t, w, shared)
	}
	awaitProgress(t, workers, 10)
	stop()

	total := 0
	for _, w := range workers {
		t.Logf("%s made %d increments", w.name, w.increments.Load())
		total += int(w.increments.Load())
	}
	value, staleWrites := shared.read()
	t.Logf("the counter is at %d, and refused %d stale writes", value, staleWrites)
	require.Equal(t, total, value, "the counter must show every increment that it accepted")
}

// keepIncrementing runs the workers. The result waits for each to end its round.
func keepIncrementing(t *testing.T, workers []*worker, lock string) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	for _, w := range workers {
		running.Go(func() {
			for ctx.Err() == nil {
				if err := w.increment(lock); err != nil {
					t.Errorf("%s: %v", w.name, err)
					return
				}
			}
		})
	}
	return func() {
		cancel()
		running.Wait()
	}
}

// awaitProgress waits until every worker has made so many more increments.
func awaitProgress(t *testing.T, workers []*worker, more int64) {
	goals := map[*worker]int64{}
	for _, w := range workers {
		goals[w] = w.increments.Load() + more
	}
	for w, goal := range goals {
		harness.Eventually(t, func() error {
			if made := w.increments.Load(); made < goal {
				return fmt.Errorf("%s is stuck at %d increments", w.name, made)
			}
			return nil
		})
	}
}

// freezeUntilOvertaken freezes a worker that has read the counter until others
// have moved it on. The write that follows would undo theirs, and must be refused.
func freezeUntilOvertaken(t *testing.T, w *worker, shared *counter) {
	w.freezeNext.Store(true)
	select {
	case <-w.frozen:
	case <-harness.Context(t).Done():
		t.Fatalf("%s never read the counter again", w.name)
	}
	valueThen, staleThen := shared.read()
	harness.Eventually(t, func() error {
		if value, _ := shared.read(); value < valueThen+2 {
			return fmt.Errorf("nobody took over from the frozen %s", w.name)
		}
		return nil
	})
	require.NoError(t, w.client.thaw())
	harness.Eventually(t, func() error {
		if _, stale := shared.read(); stale == staleThen {
			return fmt.Errorf("the counter did not refuse the write of the thawed %s", w.name)
		}
		return nil
	})
}
