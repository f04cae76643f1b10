package compat_test

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

var (
	exclusive = harness.Claim{}
	reader    = harness.Claim{Mode: "shared"}
	slot      = harness.Claim{Mode: "shared", MaxHolders: 2}
	both      = harness.Claim{Also: []string{"account-2"}}

	// contended has the callers that compete for each lock.
	contended = map[string][]harness.Claim{
		"job":       {exclusive, exclusive, exclusive},
		"catalog":   {exclusive, reader, reader},
		"pool":      {slot, slot, slot, slot},
		"account-1": {both, exclusive},
		"account-2": {exclusive},
	}
	// kept has the leases that last from before the upgrade until after it.
	kept = map[string]harness.Claim{
		"leader":   {},
		"report":   {Mode: "shared"},
		"gpu":      {Mode: "shared", MaxHolders: 1},
		"transfer": {Also: []string{"ledger"}},
	}
)

// This test is serial so that its load does not starve the others.
func TestARollingRestartUnderLoadLosesNoLeaseAndGrantsNoneTwice(t *testing.T) {
	root := harness.NewRoot()
	f := &fleet{stopping: make(chan struct{}), holds: map[string][]hold{}, renewals: map[string]int{}}
	var old []*harness.Replica
	for range 3 {
		replica := cluster.Of(t, harness.LatestRelease).Replica(t, root)
		old = append(old, replica)
		f.members = append(f.members, member{replica.Unchecked(), true})
	}

	var callers sync.WaitGroup
	finish := sync.OnceFunc(func() {
		close(f.stopping)
		callers.Wait()
	})
	defer finish()
	// Nobody touches this lease until the upgrade is over.
	leases := []harness.Lease{old[0].OK(t, harness.Take("idle")).Lease}
	for name, claim := range kept {
		claim.TTL = 30 * time.Second
		grant := old[0].OK(t, harness.Acquire(name, claim))
		leases = append(leases, grant.Lease)
		callers.Go(func() { assert.NoError(t, f.keep(grant)) })
	}
	for name, claims := range contended {
		for _, claim := range claims {
			callers.Go(func() { assert.NoError(t, f.contend(name, claim)) })
		}
	}

	awaitProgress(t, f, 0)
	var current *harness.Replica
	for i, replica := range old {
		replica.Stop(t)
		current = upgraded(t, root)
		f.replace(i, member{current.Caller, false})
		if i < len(old)-1 {
			awaitProgress(t, f, 4)
		}
	}
	awaitProgress(t, f, 0)
	finish()

	for _, lease := range leases {
		current.WantHeld(t, lease)
	}
	for name := range contended {
		holds, _ := f.progress(name)
		t.Logf("%s had %d holds, and passed between the builds %d times", name, len(holds), crossings(holds))
		require.NoError(t, judge(holds))
	}
}

// awaitProgress lets the load run until every lock has been busy, and each contended
// one has passed between the builds so many times.
func awaitProgress(t *testing.T, f *fleet, wantCrossings int) {
	t.Helper()
	const wantHolds, wantRenewals = 15, 10
	earlier := map[string]int{}
	for name := range contended {
		holds, _ := f.progress(name)
		earlier[name] = len(holds)
	}
	for name := range kept {
		_, earlier[name] = f.progress(name)
	}
	harness.Eventually(t, func() error {
		if t.Failed() {
			t.FailNow() // A caller has given up.
		}
		for name := range contended {
			holds, _ := f.progress(name)
			if holds = holds[earlier[name]:]; len(holds) < wantHolds || crossings(holds) < wantCrossings {
				return fmt.Errorf("%s had only %d holds, and passed between the builds %d times", name, len(holds), crossings(holds))
			}
		}
		for name := range kept {
			if _, renewals := f.progress(name); renewals-earlier[name] < wantRenewals {
				return fmt.Errorf("%s was renewed only %d times", name, renewals-earlier[name])
			}
		}
		return nil
	})
}
