package zkstore

import (
	"fmt"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"example.com/zklock/internal/ensemble"
	"example.com/zklock/internal/lock"
	"example.com/zklock/tests/harness"
)

func takeFor(t *testing.T, s *Store, name lock.Name, ttl time.Duration) (lock.Lease, int64) {
	t.Helper()
	req, ctx := request(name, 0), harness.Context(t)
	req.TTL = ttl
	lease, err := s.Acquire(ctx, req)
	require.NoError(t, err)
	h, _, err := s.findHolder(ctx, name, lease.Token)
	require.NoError(t, err)
	return lease, h.creds.ID
}

// warmUp returns once a job has needed no new connection.
func warmUp(t *testing.T, s *Store) {
	eventually(t, func() bool {
		before := s.Stats()
		lease, _ := takeFor(t, s, "warm-up", time.Minute)
		release(t, s, lease)
		after := s.Stats()
		return after.SessionsCreated+after.Reattaches == before.SessionsCreated+before.Reattaches
	})
}

func TestReuse(t *testing.T) {
	zk := startZooKeeper(t, 3)
	a, b := openStore(t, zk.Addrs()), openStore(t, zk.Addrs())
	renew := func(t *testing.T, s *Store, lease lock.Lease) error {
		_, err := s.Renew(harness.Context(t), lock.Renewal{Name: lease.Name, Token: lease.Token})
		return err
	}
	// Tokens are zxids, so their distance counts the ensemble's writes.
	writesPerJob := func(t *testing.T, granter, releaser *Store) float64 {
		const jobs = 200
		var tokens []lock.Token
		for range jobs + 1 {
			lease, _ := takeFor(t, granter, "job", time.Minute)
			release(t, releaser, lease)
			tokens = append(tokens, lease.Token)
		}
		return float64(tokens[jobs]-tokens[0]) / jobs
	}

	t.Run("a job takes two writes wherever it is released", func(t *testing.T) {
		warmUp(t, a)
		require.Less(t, writesPerJob(t, a, a), 2.1)
		writesPerJob(t, a, b) // time to notice that releases go elsewhere
		require.Less(t, writesPerJob(t, a, b), 2.5)
	})
	t.Run("a replica that cannot reach the leader re-attaches", func(t *testing.T) {
		leader, err := zk.Leader(t.Context())
		require.NoError(t, err)
		s := openStore(t, []string{zk.Addrs()[(leader+1)%3]})
		require.Less(t, writesPerJob(t, s, s), 2.1)
		require.GreaterOrEqual(t, s.Stats().Reattaches, uint64(200))
	})
	t.Run("a stale token cannot touch its session's next holder", func(t *testing.T) {
		first, session := takeFor(t, a, "stale", 59*time.Second)
		_, _, err := b.findHolder(harness.Context(t), "stale", first.Token) // so that b has a hint
		require.NoError(t, err)
		release(t, a, first)
		second, again := takeFor(t, a, "stale", 59*time.Second)
		require.Equal(t, session, again)
		for _, s := range []*Store{a, b} {
			require.Equal(t, lock.NotHolder, lock.AsError(renew(t, s, first)).Code)
			require.NoError(t, renew(t, s, second))
		}
	})
	t.Run("a session with little time left is not reused", func(t *testing.T) {
		lease, first := takeFor(t, a, "late", 4*time.Second)
		release(t, a, lease)
		time.Sleep(2100 * time.Millisecond)
		_, second := takeFor(t, a, "late", 4*time.Second)
		require.NotEqual(t, first, second)
	})
	t.Run("two holders never share a session", func(t *testing.T) {
		sessions, ctx := make([]int64, 32), harness.Context(t)
		var workers errgroup.Group
		for i := range sessions {
			workers.Go(func() error {
				for round := 0; ; round++ {
					req := request(lock.Name(fmt.Sprint("busy-", i)), 0)
					req.TTL = time.Minute
					lease, err := a.Acquire(ctx, req)
					if err != nil {
						return err
					}
					if round == 20 {
						h, _, err := b.findHolder(ctx, lease.Name, lease.Token)
						sessions[i] = h.creds.ID
						return err
					}
					// A renewal and two releases race, here and elsewhere.
					end := lock.Release{Name: lease.Name, Token: lease.Token}
					var rivals errgroup.Group
					rivals.Go(func() error {
						_, _ = []*Store{a, b}[i%2].Renew(ctx, lock.Renewal{Name: end.Name, Token: end.Token})
						return nil
					})
					rivals.Go(func() error { _, _ = b.Release(ctx, end); return nil })
					_, _ = a.Release(ctx, end)
					_ = rivals.Wait()
				}
			})
		}
		require.NoError(t, workers.Wait())
		distinct := map[int64]bool{}
		for _, session := range sessions {
			distinct[session] = true
		}
		require.Len(t, distinct, len(sessions))
	})
	t.Run("it resumes at a new leader", func(t *testing.T) {
		warmUp(t, a)
		lease, _ := takeFor(t, a, "survivor", time.Minute)
		leader, err := zk.Leader(t.Context())
		require.NoError(t, err)
		zk.Servers()[leader].Kill()
		require.NoError(t, renew(t, a, lease))
		warmUp(t, a)
	})
}

func TestKeptConnectionsGiveWayToAServersLimit(t *testing.T) {
	install, err := ensemble.Find("")
	require.NoError(t, err)
	zk, err := ensemble.Start(harness.Context(t), ensemble.Config{Install: install, Dir: t.TempDir(), Servers: 1, Stock: true})
	require.NoError(t, err)
	defer zk.Stop()
	s, err := Open(Config{
		Servers: zk.Addrs(), Root: "/zklock", MaxConns: 4096, MaxWaiters: 1, Reuse: true,
		SessionTimeout: 20 * time.Second, Timeout: 30 * time.Second, Log: zerolog.Nop(),
	})
	require.NoError(t, err)
	defer s.Close()
	for i := range 200 {
		takeFor(t, s, lock.Name(fmt.Sprint(i)), 40*time.Second)
	}
	require.True(t, s.Stats().FastPath)
	require.Less(t, s.Stats().SessionsCreated, uint64(250))
}
