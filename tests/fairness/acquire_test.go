package fairness_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

// maxAttempts bounds the grants that a far replica sends for one request. All but
// the last are races that it lost, so this bounds how often the crowd passes it in a
// way that does not depend on the crowd's speed.
const maxAttempts = 6

// wantTurn sends a far caller's requests into a busy crowd. Each must get one of the
// right answers in a few attempts, and leave nothing in the crowd's way.
func wantTurn(t *testing.T, c *crowd, far farReplica, claim harness.Claim, right ...int) {
	t.Helper()
	// The second request finds a replica that has seen the lock, and may act on that.
	for range 2 {
		c.awaitBusy(t)
		attempts := far.link.Tally(harness.Does(harness.OpCreate, "/x/l-"))
		answer := far.Send(t, acquire("x", claim)).Want(t, right...)
		t.Logf("after %d attempts: %.60s", attempts.Count(), answer)
		require.LessOrEqual(t, attempts.Count(), maxAttempts, "attempts at a grant")
		if answer.Status == http.StatusOK {
			require.Positive(t, attempts.Count(), "the wiretap does not recognise a grant")
			far.OK(t, answer.Release())
		}
	}
	c.awaitBusy(t)
	c.Stop()
	require.Zero(t, far.WantFree(t, "x").WaiterCount)
}

func TestAFarCallerGetsIntoABusySharedLock(t *testing.T) {
	t.Parallel()
	semaphore := []harness.Claim{shared(100), shared(100), shared(100), shared(100)}
	mixed := []harness.Claim{shared(100), shared(50), shared(0), shared(0)}
	readers := []harness.Claim{shared(0), shared(0), shared(0), shared(0)}
	for name, test := range map[string]struct {
		near []harness.Claim // two callers each
		far  harness.Claim
	}{
		"a semaphore":                 {semaphore, shared(100)},
		"a semaphore, without a wait": {semaphore, withoutWait(shared(100))},
		"a limit among mixed limits":  {mixed, shared(70)},
		"a reader among mixed limits": {mixed, shared(0)},
		"a limit among readers":       {readers, shared(100)},
		"a writer among readers":      {readers, harness.Claim{Wait: wait}},
	} {
		t.Run(name, func(t *testing.T) {
			race(t, func(t *testing.T, near *harness.Replica, far farReplica) {
				c := newCrowd(t, near)
				for _, claim := range test.near {
					c.addJobs(2, "x", claim)
				}
				wantTurn(t, c, far, test.far, http.StatusOK)
			})
		})
	}
}

// With one caller to a name there is no queue, and the lock's container comes and
// goes many times in each of the far replica's round trips.
func TestAFarCallerIsAnsweredOnALockThatKeepsComingAndGoing(t *testing.T) {
	t.Parallel()
	granted := []int{http.StatusOK}
	either := []int{http.StatusOK, http.StatusConflict}
	for name, test := range map[string]struct {
		near, far harness.Claim
		right     []int
	}{
		"one name":                    {harness.Claim{}, harness.Claim{Wait: wait}, granted},
		"one name, without a wait":    {harness.Claim{}, harness.Claim{}, either},
		"two names":                   {harness.Claim{}, harness.Claim{Wait: wait, Also: []string{"y"}}, granted},
		"two names, without a wait":   {harness.Claim{}, harness.Claim{Also: []string{"y"}}, either},
		"a semaphore, without a wait": {shared(100), withoutWait(shared(100)), granted},
	} {
		t.Run(name, func(t *testing.T) {
			race(t, func(t *testing.T, near *harness.Replica, far farReplica) {
				c := newCrowd(t, near)
				c.addJobs(1, "x", test.near)
				for _, other := range test.far.Also {
					c.addJobs(1, other, test.near)
				}
				wantTurn(t, c, far, test.far, test.right...)
			})
		})
	}
}
