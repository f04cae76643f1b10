package production_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"example.com/zklock/tests/harness"
)

func TestDrainEndsWaitsAndReleasesNothing(t *testing.T) {
	t.Parallel()
	const drain = 2 * time.Second
	root := harness.NewRoot()
	replica, other := start(t, root, "--drain", drain.String()), start(t, root)
	grant := replica.OK(t, harness.Take("a"))
	waiter := replica.Begin(t, harness.Acquire("a", harness.Claim{Wait: harness.Long}))
	watcher := replica.Begin(t, harness.Watch("a", other.AwaitWaiters(t, "a", 1).Version, harness.Long))
	awaitMetrics(t, replica, "zklock_waiters 2")

	told := time.Now()
	require.NoError(t, replica.Terminate())
	require.GreaterOrEqual(t, waiter().WantProblem(t, http.StatusServiceUnavailable, "unavailable").Answered.Sub(told), drain)
	watcher().Want(t, http.StatusServiceUnavailable, http.StatusOK) // it may see the waiter leave
	require.Zero(t, replica.ExitStatus(t))
	require.Zero(t, other.WantHeld(t, grant.Lease).WaiterCount)
}

func TestDrainingReplicaServesUntilASecondSignal(t *testing.T) {
	t.Parallel()
	root := harness.NewRoot()
	replica := start(t, root, "--drain", "1h")
	require.NoError(t, replica.Terminate())
	awaitStatus(t, replica, harness.Get("/readyz"), http.StatusServiceUnavailable)
	replica.OK(t, harness.Get("/healthz"))
	grant := replica.OK(t, harness.Take("a"))
	replica.OK(t, grant.Renewal())

	require.NoError(t, replica.Terminate())
	require.Zero(t, replica.ExitStatus(t))
	start(t, root).WantHeld(t, grant.Lease)
}

// load is callers that follow the contract: they repeat after a 503, and take
// any other surprise, nginx's own error pages included, as a failure.
type load struct {
	proxy                       *harness.Caller
	renewals, jobs, unavailable atomic.Int64
	lastToken                   atomic.Int64 // of the contended lock
}

func (l *load) settle(ctx context.Context, r harness.Request) (harness.Answer, error) {
	for {
		answer, err := l.proxy.Do(ctx, r)
		if err != nil || answer.Status != http.StatusServiceUnavailable {
			return answer, err
		}
		l.unavailable.Add(1)
		time.Sleep(20 * time.Millisecond)
	}
}

// hold renews a lease until ctx ends, each time before its deadline.
func (l *load) hold(ctx context.Context, lease harness.Answer) error {
	for {
		time.Sleep(100 * time.Millisecond)
		next, err := l.settle(ctx, lease.Renewal())
		if err != nil {
			return err
		}
		if next.Status != http.StatusOK || next.Answered.After(lease.Deadline()) {
			return fmt.Errorf("a lease good until %v was lost: %v", lease.Deadline(), next)
		}
		lease = next
		l.renewals.Add(1)
	}
}

// contend queues for one lock again and again.
func (l *load) contend(ctx context.Context) error {
	for {
		grant, err := l.settle(ctx, harness.Acquire("contended", harness.Claim{TTL: harness.Long, Wait: harness.Long, Key: harness.NewKey()}))
		if err != nil {
			return err
		}
		if grant.Status != http.StatusOK || l.lastToken.Swap(grant.Lease.Token) >= grant.Lease.Token {
			return fmt.Errorf("want a grant with a higher token: %v", grant)
		}
		time.Sleep(10 * time.Millisecond)
		if l.lastToken.Load() != grant.Lease.Token {
			return fmt.Errorf("another was granted the lock during %v", grant)
		}
		release, err := l.settle(ctx, grant.Release())
		if err != nil {
			return err
		}
		if release.Status != http.StatusNoContent && release.Status != http.StatusGone { // a repeat gets 410
			return errors.New(release.String())
		}
		l.jobs.Add(1)
	}
}

// It is serial, because it restarts the shared ensemble.
func TestRollingRestartBehindNginxLosesNoLease(t *testing.T) {
	const holders, ttl = 8, 15 * time.Second
	root := harness.NewRoot()
	replicas := []*harness.Replica{start(t, root, "--drain", "500ms"), start(t, root, "--drain", "500ms")}
	l := &load{proxy: harness.StartNginx(t, replicas[0].Addr(), replicas[1].Addr())}
	running, stop := context.WithCancel(t.Context())
	defer stop()
	callers, ctx := errgroup.WithContext(running)
	var grants []harness.Answer
	for i := range holders {
		grant := l.proxy.Settle(t, harness.Acquire(fmt.Sprint("held/", i), harness.Claim{TTL: ttl, Key: harness.NewKey()})).Want(t, http.StatusOK)
		grants = append(grants, grant)
		callers.Go(func() error { return l.hold(ctx, grant) })
	}
	for range 4 {
		callers.Go(func() error { return l.contend(ctx) })
	}
	progress := func() {
		t.Helper()
		renewals, jobs := l.renewals.Load(), l.jobs.Load()
		harness.Eventually(t, func() error {
			if ctx.Err() != nil {
				t.Fatal(callers.Wait())
			}
			if l.renewals.Load() < renewals+2*holders || l.jobs.Load() < jobs+5 {
				return errors.New("the callers make no progress")
			}
			return nil
		})
	}

	progress()
	for _, replica := range replicas {
		require.NoError(t, replica.Terminate())
		require.Zero(t, replica.ExitStatus(t))
		progress()
		require.NoError(t, replica.Start())
		require.NoError(t, replica.WaitReady(harness.Context(t)))
		progress()
	}
	leader, followers := cluster.Roles(t)
	for _, i := range append(followers, leader) {
		require.NoError(t, cluster.Servers()[i].Kill())
		t.Cleanup(func() { require.NoError(t, cluster.Servers()[i].Start()) })
		progress()
		require.NoError(t, cluster.Servers()[i].Start())
		require.NoError(t, cluster.WaitReady(harness.Context(t)))
		progress()
	}
	for time.Now().Before(grants[holders-1].Deadline().Add(time.Second)) { // so that only renewals can have kept them
		progress()
	}

	stop()
	require.ErrorIs(t, callers.Wait(), context.Canceled)
	for _, grant := range grants {
		l.proxy.WantHeld(t, grant.Lease)
	}
	t.Logf("%d renewals, %d hand-overs, %d answers of 503", l.renewals.Load(), l.jobs.Load(), l.unavailable.Load())
}
