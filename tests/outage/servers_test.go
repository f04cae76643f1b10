package outage_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	h "example.com/zklock/tests/harness"
)

func TestADeadFrozenOrUnresolvableServerSpoilsNothing(t *testing.T) {
	for name, harm := range map[string]func(*testing.T, h.Cluster, int) func(){"dead": kill, "frozen": freeze} {
		t.Run(name, func(t *testing.T) {
			_, followers := cluster.Roles(t)
			servers := append(h.Addrs(cluster), "nowhere.invalid:2181")
			// One of them is likely to have its own session on the victim.
			replicas := []*h.Replica{}
			for range 3 {
				replicas = append(replicas, cluster.Replica(t, h.NewRoot(), servers...))
			}
			harm(t, cluster, followers[0])
			for _, r := range append(replicas, cluster.Replica(t, h.NewRoot(), servers...)) {
				for range 4 {
					cycle(t, r, "x")
				}
			}
		})
	}
}

func TestLeasesAndTokensSurviveTheLossOfTheLeader(t *testing.T) {
	leader, _ := cluster.Roles(t)
	r := cluster.Replica(t, h.NewRoot())
	kept, lapsing := take(t, r, "kept", long), take(t, r, "lapsing", 3*time.Second)
	kill(t, cluster, leader)
	r.Settle(t, kept.Renewal()).Want(t, http.StatusOK)
	r.Outwait(t, lapsing)
}

func TestWithoutAQuorumEveryAnswerIs503UntilItReturns(t *testing.T) {
	leader, followers := cluster.Roles(t)
	spec := h.ReplicaSpec{Root: h.NewRoot(), Flags: []string{"--request-timeout", "1s"}}
	old := cluster.Launch(t, spec)
	h.Must(t, old.WaitReady(h.Context(t)))
	grant := take(t, old, "x", long)

	refuses := func(r *h.Replica) {
		h.Must(t, r.WaitFor(h.Context(t), "/healthz"))
		var answers []func() h.Answer
		for _, request := range []h.Request{
			h.Acquire("y", h.Claim{}), grant.Renewal(), h.Release("x", 1), h.Inspect("x"), h.List("", 0, ""), h.Get("/readyz"),
		} {
			answers = append(answers, r.Begin(t, request))
		}
		for _, await := range answers {
			require.NotEmpty(t, await().WantProblem(t, http.StatusServiceUnavailable, "unavailable").Header.Get("Retry-After"))
		}
	}
	restarts := []func(){kill(t, cluster, followers[0]), kill(t, cluster, followers[1])}
	refuses(old)
	restarts = append(restarts, kill(t, cluster, leader))
	started := cluster.Launch(t, spec)
	refuses(started)

	for _, restart := range restarts {
		restart()
	}
	for i, r := range []*h.Replica{old, started} {
		r.Settle(t, grant.Renewal()).Want(t, http.StatusOK)
		require.Greater(t, take(t, r, fmt.Sprint("new-", i), long).Lease.Token, grant.Lease.Token)
	}
}

func TestOneServer(t *testing.T) {
	c := cluster.Another(t, h.EnsembleSpec{Servers: 1})
	r := c.Replica(t, h.NewRoot())
	cycle(t, r, "x")
	grant := take(t, r, "x", 3*time.Second)
	kill(t, c, 0)()
	r.Outwait(t, grant)
}

func TestFiveServersWithTwoDown(t *testing.T) {
	c := cluster.Another(t, h.EnsembleSpec{Servers: 5})
	leader, followers := c.Roles(t)
	r := c.Replica(t, h.NewRoot())
	grant := take(t, r, "x", long)
	kill(t, c, followers[0])
	kill(t, c, leader)
	r.Settle(t, grant.Renewal()).Want(t, http.StatusOK)
	require.Greater(t, take(t, r, "y", long).Lease.Token, grant.Lease.Token)
}

func TestAStockEnsemble(t *testing.T) {
	c, root := cluster.Another(t, h.EnsembleSpec{Servers: 3, Stock: true}), h.NewRoot()
	// Both come from one address, and their budgets together exceed its 60.
	replicas := []*h.Replica{c.Replica(t, root), c.Replica(t, root)}
	for ttl, setting := range map[time.Duration]string{time.Second: "minSessionTimeout", time.Minute: "maxSessionTimeout"} {
		refusal := replicas[0].Send(t, h.Acquire("x", h.Claim{TTL: ttl})).WantProblem(t, http.StatusBadRequest, "ttl_out_of_range")
		require.Contains(t, refusal.Problem.Detail, setting)
		require.Contains(t, refusal.Problem.Detail, "4 to 40")
	}

	grants := make([]h.Answer, 2000)
	forAll := func(shift int, request func(i int) h.Request) {
		var clients errgroup.Group
		clients.SetLimit(64)
		ctx := h.Context(t)
		for i := range grants {
			clients.Go(func() error {
				answer, err := replicas[(i+shift)%2].Do(ctx, request(i))
				switch {
				case err != nil:
					return err
				case answer.Status == http.StatusOK:
					grants[i] = answer
				// On a very slow machine a lease may really have run out.
				case answer.Status != http.StatusNoContent && (answer.Status != http.StatusGone || answer.Answered.Before(grants[i].Deadline())):
					return fmt.Errorf("%v", answer)
				}
				return nil
			})
		}
		require.NoError(t, clients.Wait())
	}
	forAll(0, func(i int) h.Request { return h.Acquire(fmt.Sprint("lock-", i), h.Claim{TTL: 40 * time.Second}) })
	forAll(1, func(i int) h.Request { return grants[i].Renewal() })
	forAll(0, func(i int) h.Request { return grants[i].Release() })
	require.Empty(t, c.Tree(t).Holders(t, root))
}
