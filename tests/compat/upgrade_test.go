package compat_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

// member is a replica behind the load balancer that a fleet plays.
type member struct {
	*harness.Replica
	released bool
}

// fleet sends each request to any of its members, and records what came of it.
type fleet struct {
	t *testing.T

	mu      sync.Mutex
	members []member
	holds   []hold
}

func (f *fleet) replace(i int, m member) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.members[i] = m
}

func (f *fleet) history() []hold {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.holds)
}

// send returns an answer with no status if none came, as from a stopped replica.
func (f *fleet) send(ctx context.Context, request harness.Request) (answer harness.Answer, by member) {
	f.mu.Lock()
	by = f.members[rand.IntN(len(f.members))]
	f.mu.Unlock()
	answer, err := by.Do(ctx, request)
	if _, broken := errors.AsType[*harness.ContractError](err); broken {
		f.t.Error(err)
	}
	return answer, by
}

// job competes for one of a few locks. The names change with time, because a
// released replica refuses a lock for a while after a current one has queued on it.
func (f *fleet) job(ctx context.Context) {
	name := fmt.Sprint("lock-", time.Now().UnixMilli()/500+rand.Int64N(6))
	claim := harness.Claim{TTL: time.Second, Key: harness.NewKey()}
	if rand.IntN(4) == 0 {
		claim.Mode = "shared"
	}
	if rand.IntN(3) == 0 {
		claim.Wait = 300 * time.Millisecond
	}
	grant, by := f.send(ctx, harness.Acquire(name, claim))
	if grant.Status != http.StatusOK {
		time.Sleep(10 * time.Millisecond)
		return
	}
	h := hold{name: name, token: grant.Lease.Token, shared: claim.Mode != "", released: by.released, from: grant.Answered}
	h.until = f.use(ctx, grant)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.holds = append(f.holds, h)
}

// use holds a lock for a moment, and returns when its holder ceased to rely on it.
func (f *fleet) use(ctx context.Context, grant harness.Answer) (until time.Time) {
	until = grant.Deadline()
	wantAlive := func(answer harness.Answer) {
		if answer.Status == http.StatusGone && answer.Answered.Before(until) {
			f.t.Errorf("a lease was lost before its deadline: %v\nthe grant: %v", answer, grant)
		}
	}
	time.Sleep(rand.N(20 * time.Millisecond))
	if rand.IntN(2) == 0 {
		renewal, _ := f.send(ctx, grant.Renewal())
		wantAlive(renewal)
		if renewal.Status == http.StatusOK && renewal.Answered.Before(until) {
			until = renewal.Deadline()
		}
		time.Sleep(rand.N(20 * time.Millisecond))
	}
	if rand.IntN(40) == 0 {
		return until // This holder crashes, and its lease has to expire.
	}

	release, _ := f.send(ctx, grant.Release())
	wantAlive(release)
	if release.Sent.Before(until) {
		until = release.Sent
	}
	for attempt := 0; attempt < 8 && release.Status != http.StatusNoContent && release.Status != http.StatusGone; attempt++ {
		release, _ = f.send(ctx, grant.Release())
	}
	return until
}

// await lets the load run for some TTLs, and then until its grants are enough.
func (f *fleet) await(enough func(holds []hold) error) {
	f.t.Helper()
	earlier := len(f.history())
	time.Sleep(4 * time.Second)
	harness.Eventually(f.t, func() error { return enough(f.history()[earlier:]) })
}

func manyGrants(holds []hold) error {
	if len(holds) < 50 {
		return fmt.Errorf("only %d locks were granted", len(holds))
	}
	return nil
}

func grantsByBothBuilds(holds []hold) error {
	if toCurrent, toReleased := crossings(holds); min(toCurrent, toReleased) < 10 {
		return fmt.Errorf("locks passed to a current replica %d times, and to a released one %d times", toCurrent, toReleased)
	}
	return nil
}

// This test is serial so that its load does not starve the others.
func TestARollingUpgradeUnderLoadGrantsNoLockTwice(t *testing.T) {
	const replicas, workers = 3, 8
	root, f := harness.NewRoot(), &fleet{t: t}
	for range replicas {
		f.members = append(f.members, member{startReleased(t, root), true})
	}
	ctx, cancel := context.WithCancel(t.Context())
	var load sync.WaitGroup
	finish := func() {
		cancel()
		load.Wait()
	}
	defer finish()
	for range workers {
		load.Go(func() {
			for ctx.Err() == nil {
				f.job(ctx)
			}
		})
	}

	f.await(manyGrants)
	for i, old := range slices.Clone(f.members) {
		stop(t, old.Replica)
		f.replace(i, member{startCurrent(t, root), false})
		if i < replicas-1 {
			f.await(grantsByBothBuilds)
		}
	}
	f.await(manyGrants)
	finish()

	toCurrent, toReleased := crossings(f.history())
	t.Logf("of %d grants, %d passed a lock to a current replica and %d to a released one", len(f.history()), toCurrent, toReleased)
	require.NoError(t, judge(f.history()))
}
