package inspect

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/zklock/internal/lock"
	"example.com/zklock/zkstore/internal/expiry"
	"example.com/zklock/zkstore/internal/faketree"
	"example.com/zklock/zkstore/internal/holders"
	"example.com/zklock/zkstore/internal/layout"
	"example.com/zklock/zkstore/internal/mainconn"
	"example.com/zklock/zkstore/internal/zk/wire"
)

const ttl = 10 * time.Second

// scene is an Inspector, and one lock.
type scene struct {
	*faketree.Tree
	*Inspector
	client *faketree.Client
	dir    layout.Dir
}

func run(t *testing.T, test func(t *testing.T, s scene)) {
	t.Helper()
	faketree.Run(t, func(t *testing.T, tree *faketree.Tree) {
		client := tree.Client()
		expirer := expiry.New(tree.Client(), func([]layout.Holding, bool) {}, zerolog.Nop())
		go expirer.Run(t.Context())
		test(t, scene{tree, New(client, tree.Paths, expirer, holders.New(client, client, tree.Background).AskToPause, tree.Background), client, tree.Paths.Dir("x")})
	})
}

// beforeReads calls change before each of the next reads of records.
func (s scene) beforeReads(count int, change func()) {
	s.client.Intercept(func(r faketree.Request) error {
		if r.Kind == faketree.Read && count > 0 {
			count--
			change()
		}
		return nil
	})
}

func TestARenewalDuringAReadingDoesNotHideTheHolder(t *testing.T) {
	for _, others := range []int{0, 2} {
		run(t, func(t *testing.T, s scene) {
			h := s.Grant(s.dir, lock.Shared, ttl)
			token := h.Token
			for range others {
				s.Grant(s.dir, lock.Shared, ttl)
			}
			before, err := s.State(t.Context(), s.dir)
			require.NoError(t, err)

			s.beforeReads(3, func() { h = s.Renew(h) })
			state, err := s.State(t.Context(), s.dir)
			require.NoError(t, err)
			require.Len(t, state.Holders, 1+others)
			require.Equal(t, 1+others, state.HolderCount)
			require.Equal(t, token, state.Holders[0].Token)
			require.Equal(t, before.Version, state.Version)

			s.beforeReads(3, func() { h = s.Renew(h) })
			require.Len(t, lock.AsError(s.RefuseHeld(t.Context(), false, s.Listing(s.dir))).Held[0].Holders, 1+others)
		})
	}
}

func TestSkippingReachesEveryHolderOnceAlthoughOneRenews(t *testing.T) {
	run(t, func(t *testing.T, s scene) {
		const count = 2*lock.MaxShown + 5
		var granted, shown []lock.Token
		var last layout.Holding
		for range count {
			last = s.Grant(s.dir, lock.Shared, ttl)
			granted = append(granted, last.Token)
		}
		for skipped := 0; skipped < count+lock.MaxShown; skipped += lock.MaxShown {
			s.beforeReads(1, func() { last = s.Renew(last) })
			state, err := s.StatePast(t.Context(), s.dir, lock.Skip{Holders: skipped, Waiters: 1})
			require.NoError(t, err)
			require.Equal(t, count, state.HolderCount)
			require.Zero(t, state.WaiterCount)
			require.Equal(t, s.Listing(s.dir).Version(), state.Version)
			for _, holder := range state.Holders {
				shown = append(shown, holder.Token)
			}
		}
		require.Equal(t, granted, shown)
	})
}

func TestAHandOverDuringAReadingShowsTheNewHolder(t *testing.T) {
	run(t, func(t *testing.T, s scene) {
		h := s.Grant(s.dir, lock.Exclusive, ttl)
		s.beforeReads(2, func() {
			s.Release(h)
			h = s.Grant(s.dir, lock.Exclusive, ttl)
		})
		state, err := s.State(t.Context(), s.dir)
		require.NoError(t, err)
		require.Len(t, state.Holders, 1)
		require.Equal(t, h.Token, state.Holders[0].Token)
	})
}

func TestAReadingEndsAlthoughReadersKeepComingAndGoing(t *testing.T) {
	run(t, func(t *testing.T, s scene) {
		s.Grant(s.dir, lock.Shared, ttl)
		passer := s.Grant(s.dir, lock.Shared, ttl)
		s.beforeReads(1000, func() {
			s.Release(passer)
			passer = s.Grant(s.dir, lock.Shared, ttl)
		})
		state, err := s.State(t.Context(), s.dir)
		require.NoError(t, err)
		require.Len(t, state.Holders, state.HolderCount)
		require.Less(t, len(s.client.Requests(faketree.List)), 5)
	})
}

func TestALaggingServerNeverCallsAHeldLockFree(t *testing.T) {
	for name, count := range map[string]func(context.Context, scene) (int, error){
		"State": func(ctx context.Context, s scene) (int, error) {
			state, err := s.State(ctx, s.dir)
			return state.HolderCount, err
		},
		"List": func(ctx context.Context, s scene) (int, error) {
			listing, err := s.List(ctx, s.dir, mainconn.Now)
			return listing.Size(), err
		},
		"Page": func(ctx context.Context, s scene) (int, error) {
			page, err := s.Page(ctx, lock.Query{Limit: 10})
			return len(page.Locks), err
		},
		"Follow": func(ctx context.Context, s scene) (int, error) {
			reading, err := s.Follow(ctx, s.dir.Name(), true)
			return reading.Nodes, err
		},
	} {
		run(t, func(t *testing.T, s scene) {
			s.client.Lag()
			s.Grant(s.dir, lock.Exclusive, ttl)
			holders, err := count(t.Context(), s)
			require.NoError(t, err)
			require.Equal(t, 1, holders, name)
		})
	}
}

func TestACrowdedLockIsCountedInFullAndReadOnce(t *testing.T) {
	run(t, func(t *testing.T, s scene) {
		const crowd = lock.MaxShown + 20
		for range crowd {
			s.Grant(s.dir, lock.Shared, ttl)
			s.Enqueue(s.dir, lock.Terms{Mode: lock.Exclusive})
		}
		var callers sync.WaitGroup
		for range 50 {
			callers.Go(func() {
				state, err := s.State(t.Context(), s.dir)
				assert.NoError(t, err)
				assert.Equal(t, []int{crowd, crowd, lock.MaxShown, lock.MaxShown},
					[]int{state.HolderCount, state.WaiterCount, len(state.Holders), len(state.Waiters)})
			})
		}
		callers.Wait()
		require.LessOrEqual(t, len(s.client.Requests(faketree.List)), 2)
	})
}

func TestAHolderThatWasSeenIsTimed(t *testing.T) {
	run(t, func(t *testing.T, s scene) {
		h := s.Grant(s.dir, lock.Exclusive, ttl)
		_, err := s.List(t.Context(), s.dir, mainconn.Now)
		require.NoError(t, err)
		time.Sleep(ttl + time.Second)
		require.False(t, s.Exists(h.Path()))
	})
}

func TestPagesShowEachLockOnceAndSurviveADamagedOne(t *testing.T) {
	run(t, func(t *testing.T, s scene) {
		var want, got []lock.Name
		for i := range 25 {
			name := lock.Name(fmt.Sprintf("job/%02d", i))
			switch h := s.Grant(s.Paths.Dir(name), lock.Exclusive, time.Hour); {
			case i%5 == 0:
				s.Release(h)
				continue
			case i == 7:
				s.Apply(wire.SetData(h.Path(), []byte("{"), wire.AnyVersion))
				_, err := s.State(t.Context(), h.Dir)
				require.ErrorContains(t, err, h.Path())
			}
			want = append(want, name)
		}
		s.Grant(s.Paths.Dir("other"), lock.Exclusive, time.Hour)

		for query, more := (lock.Query{Prefix: "job/", Limit: 6}), true; more; more = query.After != "" {
			page, err := s.Page(t.Context(), query)
			require.NoError(t, err)
			require.LessOrEqual(t, len(page.Locks), query.Limit)
			for _, state := range page.Locks {
				require.Equal(t, 1, state.HolderCount)
				got = append(got, state.Name)
			}
			query.After = page.Next
		}
		require.Equal(t, want, got)
	})
}

func TestAFollowerWakesAtEveryKindOfChange(t *testing.T) {
	run(t, func(t *testing.T, s scene) {
		var h layout.Holding
		enqueue := func() { s.Enqueue(s.dir, lock.Terms{Mode: lock.Exclusive}) }
		for i, change := range []func(){func() { h = s.Grant(s.dir, lock.Exclusive, time.Hour) }, enqueue, enqueue, func() { s.Release(h) }} {
			reading, err := s.Follow(t.Context(), s.dir.Name(), false)
			require.NoError(t, err)
			start := time.Now()
			var changing sync.WaitGroup
			changing.Go(func() {
				time.Sleep(time.Second)
				change()
			})
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			reading.AwaitChange(ctx)
			cancel()
			require.WithinRange(t, time.Now(), start.Add(time.Second), start.Add(2*time.Second), "change %d", i)
			changing.Wait()
			require.NotEqual(t, reading.Version, s.Listing(s.dir).Version(), "change %d", i)
		}
	})
}

func TestARefusalStandsWhenNoTimeIsLeftToReadItsHolders(t *testing.T) {
	run(t, func(t *testing.T, s scene) {
		s.Grant(s.dir, lock.Exclusive, ttl)
		refuse := func(listing *layout.Listing) *lock.Error {
			ctx, cancel := context.WithTimeout(t.Context(), faketree.RoundTrip/2)
			defer cancel()
			return lock.AsError(s.RefuseHeld(ctx, false, listing))
		}
		require.Equal(t, lock.Held, refuse(s.Listing(s.dir)).Code)
		require.Equal(t, lock.Unavailable, refuse(&layout.Listing{Dir: s.dir, Block: "b"}).Code, "a block must be shown")
	})
}
