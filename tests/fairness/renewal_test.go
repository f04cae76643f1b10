package fairness_test

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

// restlessHolder renews without pause, which keeps renaming its node.
type restlessHolder struct {
	claim   harness.Claim
	renewal func(grant harness.Answer) harness.Request
	// rest follows each renewal. One below a far replica's round trip is as good as none.
	rest time.Duration
	// neighbours is how many other holders of the lock do the same.
	neighbours int
}

func replay(grant harness.Answer) harness.Request { return grant.Request }

// start takes the lock, and renews it in the crowd.
func (h restlessHolder) start(t *testing.T, c *crowd, near *harness.Replica, right ...int) harness.Answer {
	t.Helper()
	grant := near.OK(t, acquire("x", h.claim))
	c.Repeat(func(context.Context) {
		c.send(h.renewal(grant), right...)
		time.Sleep(h.rest)
	})
	return grant
}

// raceHolders runs a test beside each kind of restless holder, whose renewals must get
// one of the right answers.
func raceHolders(
	t *testing.T, holders map[string]restlessHolder, right []int,
	test func(t *testing.T, c *crowd, far farReplica, grant harness.Answer),
) {
	t.Parallel()
	for name, holder := range holders {
		t.Run(name, func(t *testing.T) {
			race(t, func(t *testing.T, near *harness.Replica, far farReplica) {
				c := newCrowd(t, near)
				for range holder.neighbours {
					holder.start(t, c, near, http.StatusOK)
				}
				grant := holder.start(t, c, near, right...)
				c.awaitBusy(t)
				test(t, c, far, grant)
			})
		})
	}
}

var renewingHolders = map[string]restlessHolder{
	"one name":      {renewal: harness.Answer.Renewal},
	"a slow holder": {renewal: harness.Answer.Renewal, rest: 150 * time.Millisecond},
	"two names":     {renewal: harness.Answer.Renewal, claim: harness.Claim{Also: []string{"y"}}},
	"a semaphore":   {renewal: harness.Answer.Renewal, claim: shared(10), neighbours: 2},
}

func shows(holders []harness.Holder, grant harness.Answer) bool {
	return slices.ContainsFunc(holders, func(h harness.Holder) bool { return h.Token == grant.Lease.Token })
}

func TestAFarCallerSeesAHolderThatRenewsWithoutPause(t *testing.T) {
	raceHolders(t, renewingHolders, []int{http.StatusOK}, func(t *testing.T, c *crowd, far farReplica, grant harness.Answer) {
		c.during(t, "GET", func(t *testing.T) {
			answer := far.OK(t, harness.Inspect("x"))
			require.True(t, shows(answer.State.Holders, grant), "%v", answer)
		})
		c.during(t, "list", func(t *testing.T) {
			answer := far.OK(t, harness.List("x", 0, ""))
			require.Len(t, answer.Page.Locks, 1)
			require.True(t, shows(answer.Page.Locks[0].Holders, grant), "%v", answer)
		})
		c.during(t, "409", func(t *testing.T) {
			answer := far.Send(t, acquire("x", harness.Claim{})).WantProblem(t, http.StatusConflict, "held")
			require.True(t, shows(answer.Problem.Holders, grant), "%v", answer)
		})
		c.awaitBusy(t)
	})
}

func TestAFarCallerExtendsALeaseThatIsRenewedWithoutPause(t *testing.T) {
	holders := maps.Clone(renewingHolders)
	holders["a holder that repeats its PUT"] = restlessHolder{renewal: replay}
	raceHolders(t, holders, []int{http.StatusOK}, func(t *testing.T, c *crowd, far farReplica, grant harness.Answer) {
		c.during(t, "renewal", func(t *testing.T) {
			require.Equal(t, grant.Lease.Token, far.OK(t, grant.Renewal()).Lease.Token)
		})
		c.during(t, "repeated PUT", func(t *testing.T) {
			lease := far.OK(t, replay(grant)).Lease
			require.Equal(t, grant.Lease.Token, lease.Token)
			require.True(t, lease.Replayed)
		})
		c.awaitBusy(t)
	})
}

func TestAFarOperatorRevokesAHolderThatRenewsWithoutPause(t *testing.T) {
	right := []int{http.StatusOK, http.StatusGone}
	raceHolders(t, renewingHolders, right, func(t *testing.T, c *crowd, far farReplica, grant harness.Answer) {
		far.Send(t, harness.Revoke("x", grant.Lease.Token)).Want(t, http.StatusAccepted)
		refusal := c.replica.Send(t, grant.Renewal()).WantProblem(t, http.StatusGone, "not_holder")
		require.True(t, refusal.Problem.Revoked)
	})
}

func TestAFarOperatorReleasesAHolderThatRenewsWithoutPause(t *testing.T) {
	right := []int{http.StatusOK, http.StatusGone}
	raceHolders(t, renewingHolders, right, func(t *testing.T, c *crowd, far farReplica, grant harness.Answer) {
		far.OK(t, grant.Release().With("Idempotency-Key", harness.NewKey()))
		c.replica.Send(t, grant.Renewal()).WantProblem(t, http.StatusGone, "not_holder")
	})
}
