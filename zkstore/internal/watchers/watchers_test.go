package watchers

import (
	"context"
	"errors"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/zklock/internal/lock"
)

const readTime = time.Millisecond

// subject is one lock, whose version is a counter.
type subject struct {
	*Hub
	t *testing.T

	mu      sync.Mutex
	version int
	changed chan struct{}
	failure error
	tally
}

type tally struct{ readings, current, states int }

func run(t *testing.T, test func(t *testing.T, s *subject)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		s := &subject{t: t, changed: make(chan struct{})}
		// The Hub never ends, so a feed that outlives its watchers fails the bubble.
		s.Hub = New(context.Background(), s.read, time.Second)
		t.Cleanup(func() { time.Sleep(maxPause + time.Second) })
		test(t, s)
	})
}

func (s *subject) read(_ context.Context, _ lock.Name, current bool) (Reading, error) {
	defer time.Sleep(readTime)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.readings++; current {
		s.current++
	}
	version, changed := strconv.Itoa(s.version), s.changed
	return Reading{
		Version: version,
		State: func(context.Context) (lock.State, error) {
			s.set(func() { s.states++ })
			return lock.State{Version: version}, nil
		},
		AwaitChange: func(ctx context.Context) {
			select {
			case <-changed:
			case <-ctx.Done():
			}
		},
	}, s.failure
}

func (s *subject) set(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

func (s *subject) change() {
	s.set(func() {
		close(s.changed)
		s.version, s.changed = s.version+1, make(chan struct{})
	})
}

// takeTally returns the counts since its last call.
func (s *subject) takeTally() (taken tally) {
	s.set(func() { taken, s.tally = s.tally, tally{} })
	return taken
}

// watch starts watchers. Each sends the version that it is told, or its error.
func (s *subject) watch(count int, after string) <-chan string {
	told := make(chan string, count)
	for range count {
		go func() {
			if state, err := s.Await(s.t.Context(), "x", after); err != nil {
				told <- err.Error()
			} else {
				told <- state.Version
			}
		}()
	}
	return told
}

func TestAChangeCostsOneReadingHoweverManyWatch(t *testing.T) {
	run(t, func(t *testing.T, s *subject) {
		const crowd = 500
		told := s.watch(crowd, "0")
		time.Sleep(time.Second)
		require.Empty(t, told)
		require.Zero(t, s.takeTally().states)

		s.change()
		start := time.Now()
		for range crowd {
			require.Equal(t, "1", <-told)
		}
		require.Equal(t, readTime, time.Since(start))
		time.Sleep(time.Minute)
		require.Equal(t, tally{readings: 1, states: 1}, s.takeTally())
	})
}

func TestANewcomerIsAnsweredOnlyFromACurrentReadingThatBeganAfterIt(t *testing.T) {
	run(t, func(t *testing.T, s *subject) {
		first := s.watch(1, "none")
		time.Sleep(readTime / 2)
		// The reading in flight has version 0, which the newcomer knows to be past.
		s.change()
		newcomer := s.watch(1, "1")
		require.Equal(t, "0", <-first)
		time.Sleep(time.Second)
		require.Empty(t, newcomer)
		require.Equal(t, 2, s.takeTally().current)

		start := time.Now()
		require.Equal(t, "1", <-s.watch(1, "0"))
		require.Equal(t, readTime, time.Since(start))
	})
}

func TestAnswersArePacedWhileALockKeepsChanging(t *testing.T) {
	run(t, func(t *testing.T, s *subject) {
		const crowd, span = 200, 2 * time.Second
		ctx, cancel := context.WithTimeout(t.Context(), span)
		defer cancel()
		var answers atomic.Int64
		var followers sync.WaitGroup
		for range crowd {
			followers.Go(func() {
				told := 0
				for state, err := s.Await(ctx, "x", ""); err == nil; state, err = s.Await(ctx, "x", state.Version) {
					told++
				}
				answers.Add(int64(told))
				assert.Greater(t, told, 10, "a watcher was starved")
			})
		}
		for ctx.Err() == nil {
			s.change()
			time.Sleep(time.Millisecond)
		}
		followers.Wait()
		require.LessOrEqual(t, answers.Load(), int64(span/pausePerAnswer)+crowd)
	})
}

func TestAChangeWithoutAnEventIsFoundByThePoll(t *testing.T) {
	run(t, func(t *testing.T, s *subject) {
		told := s.watch(1, "0")
		time.Sleep(time.Second)
		s.set(func() { s.version++ })
		time.Sleep(2 * pollInterval)
		require.Len(t, told, 1)
	})
}

func TestAFailedReadingAnswersEverybody(t *testing.T) {
	run(t, func(t *testing.T, s *subject) {
		told := s.watch(2, "0")
		time.Sleep(time.Second)
		s.set(func() { s.failure = errors.New("no quorum") })
		s.change()
		require.Equal(t, []string{"no quorum", "no quorum"}, []string{<-told, <-told})
	})
}

func TestAFeedEndsWithItsLastWatcher(t *testing.T) {
	run(t, func(t *testing.T, s *subject) {
		cause := errors.New("the replica is stopping")
		ctx, cancel := context.WithTimeoutCause(t.Context(), time.Second, cause)
		defer cancel()
		_, err := s.Await(ctx, "x", "0")
		require.ErrorIs(t, err, cause)
		synctest.Wait()
		require.Empty(t, s.feeds)
	})
}
