package holders

import (
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/zklock/internal/lock"
	"example.com/zklock/zkstore/internal/faketree"
	"example.com/zklock/zkstore/internal/layout"
	"example.com/zklock/zkstore/internal/zk/wire"
)

const ttl = 10 * time.Second

// scene is an Index, and one lock.
type scene struct {
	*faketree.Tree
	*Index
	t      *testing.T
	client *faketree.Client
	dir    layout.Dir
}

func run(t *testing.T, test func(t *testing.T, s scene)) {
	t.Helper()
	faketree.Run(t, func(t *testing.T, tree *faketree.Tree) {
		client := tree.Client()
		test(t, scene{tree, New(client, client, tree.Background), t, client, tree.Paths.Dir("x")})
	})
}

func (s scene) wantFound(want layout.Holding) Found {
	s.t.Helper()
	found, err := s.Find(s.t.Context(), s.dir, want.Token)
	assert.NoError(s.t, err)
	assert.Equal(s.t, want.Path(), found.Path())
	assert.Equal(s.t, want.Token, found.Token)
	return found
}

func (s scene) find(token lock.Token) error {
	_, err := s.Find(s.t.Context(), s.dir, token)
	return err
}

func TestHoldersOfBothFormatsAreFoundByToken(t *testing.T) {
	run(t, func(t *testing.T, s scene) {
		fresh := s.Grant(s.dir, lock.Shared, ttl)
		require.True(t, s.wantFound(fresh).Alone)
		require.False(t, s.wantFound(s.Renew(s.Grant(s.dir, lock.Shared, ttl))).Alone)
		s.wantFound(s.GrantFormat1(s.dir, ttl))
		require.Empty(t, s.client.Requests(faketree.Write), "a holder that is listed needs no barrier")
	})
}

func TestAbsenceIsReportedOnlyAfterABarrier(t *testing.T) {
	run(t, func(t *testing.T, s scene) {
		s.client.Lag()
		h := s.Grant(s.dir, lock.Exclusive, ttl)
		s.client.Intercept(func(r faketree.Request) error {
			if r.Kind == faketree.Write {
				return wire.ErrLost
			}
			return nil
		})
		require.ErrorIs(t, s.find(h.Token), wire.ErrLost)

		s.client.Intercept(nil)
		s.wantFound(h)
		require.ErrorIs(t, s.find(h.Token+1), ErrNotHolder)
	})
}

func TestARenewalAtAnyStepOfASearchDoesNotHideTheHolder(t *testing.T) {
	for renewals := range 1 << 6 {
		run(t, func(t *testing.T, s scene) {
			s.client.Lag()
			h := s.Grant(s.dir, lock.Exclusive, ttl)
			token, step := h.Token, 0
			var mu sync.Mutex // a request to pause is sent beside the search
			// Each bit of renewals stands for one request of the search.
			s.client.Intercept(func(faketree.Request) error {
				mu.Lock()
				defer mu.Unlock()
				if renewals>>step&1 == 1 {
					h = s.Renew(h)
				}
				step++
				return nil
			})
			require.NoError(t, s.find(token), "with renewals at %06b", renewals)
		})
	}
}

func TestAGuessIsTrustedOnlyWhileItIsLikelyToBeRight(t *testing.T) {
	run(t, func(t *testing.T, s scene) {
		h := s.Grant(s.dir, lock.Exclusive, ttl)
		s.Put(Found{Holding: h})
		time.Sleep(ttl / 3)
		s.wantFound(h)
		require.Empty(t, s.client.Requests(faketree.Read))
		require.Empty(t, s.client.Requests(faketree.List))

		s.Missed(Found{Holding: h})
		h = s.Renew(h)
		s.wantFound(h)
		require.Empty(t, s.client.Requests(faketree.Read), "the record has not changed")

		s.Release(h)
		s.Forget(s.dir, h.Token)
		require.ErrorIs(t, s.find(h.Token), ErrNotHolder)
	})
}

func TestTheHoldersOfASharedLockShareTheirScans(t *testing.T) {
	run(t, func(t *testing.T, s scene) {
		var readers []layout.Holding
		for range 300 {
			readers = append(readers, s.Grant(s.dir, lock.Shared, ttl))
		}
		var searches sync.WaitGroup
		for _, h := range readers {
			searches.Go(func() { s.wantFound(h) })
		}
		searches.Wait()
		require.LessOrEqual(t, len(s.client.Requests(faketree.List)), 2)
		nodesRead := 0
		for _, request := range s.client.Requests(faketree.Read) {
			nodesRead += len(request.Reads)
		}
		require.LessOrEqual(t, nodesRead, 2*len(readers))
	})
}

func TestAnUnknownNodeHidesNoHolder(t *testing.T) {
	run(t, func(t *testing.T, s scene) {
		h := s.Grant(s.dir, lock.Shared, ttl)
		s.Apply(wire.Create(s.dir.Child("stray"), nil, wire.Persistent))
		require.ErrorIs(t, s.find(h.Token+1), ErrNotHolder)
		s.wantFound(h)
	})
}

func TestADamagedRecordFailsOnlyItsOwnHolder(t *testing.T) {
	run(t, func(t *testing.T, s scene) {
		damaged, sound := s.Grant(s.dir, lock.Shared, ttl), s.Grant(s.dir, lock.Shared, ttl)
		s.Apply(wire.SetData(damaged.Path(), []byte("{"), wire.AnyVersion))
		require.ErrorContains(t, s.find(damaged.Token), damaged.Path())
		s.wantFound(sound)
	})
}

func TestSweepForgetsOnlyOldGuesses(t *testing.T) {
	run(t, func(t *testing.T, s scene) {
		s.Put(Found{Holding: s.Grant(s.dir, lock.Shared, ttl)})
		time.Sleep(maxAge)
		s.Put(Found{Holding: s.Grant(s.dir, lock.Shared, ttl)})
		for _, left := range []int{1, 0} {
			time.Sleep(maxAge * 2 / 3)
			s.Sweep()
			require.Equal(t, left, s.size)
			require.Len(t, s.byDir, left)
		}
	})
}

func TestAHolderWhoseTokenWasReadIsNotReadAgain(t *testing.T) {
	run(t, func(t *testing.T, s scene) {
		h := s.Grant(s.dir, lock.Exclusive, ttl)
		listing := s.Listing(s.dir)
		token, err := s.TokenOf(t.Context(), listing, h.Node)
		require.NoError(t, err)
		require.Equal(t, h.Token, token)
		require.True(t, s.wantFound(h).Alone)
		require.Len(t, s.client.Requests(faketree.Read), 1)
		require.Empty(t, s.client.Requests(faketree.List))

		h = s.Renew(h)
		s.Release(h)
		_, err = s.TokenOf(t.Context(), listing, h.Node)
		require.ErrorIs(t, err, wire.ErrNoNode)
	})
}
