package scripted_test

import (
	"net/http"
	"strconv"
	"testing"
	"time"

	"example.com/zklock/tests/harness"
)

// wantUnavailable checks everything that a replica says without a quorum.
func wantUnavailable(t *testing.T, replica *harness.Replica, held harness.Answer) {
	t.Helper()
	var pending []func() harness.Answer
	for _, request := range []harness.Request{
		harness.Take("refused-" + harness.NewKey()), harness.Take(held.Lease.Name), held.Renewal(), inspection(held),
		harness.Release("never-held", held.Lease.Token), harness.Get("/readyz"),
	} {
		pending = append(pending, replica.Begin(t, request))
	}
	for _, await := range pending {
		answer := await().WantProblem(t, http.StatusServiceUnavailable, "unavailable")
		if answer.Header.Get("Retry-After") == "" {
			t.Errorf("%v; want Retry-After", answer)
		}
		if answer.Answered.Sub(answer.Sent) > 15*time.Second {
			t.Errorf("%v; that is far beyond the request timeout", answer)
		}
	}
	replica.OK(t, harness.Get("/healthz"))
}

// impatient starts a replica that gives up on a request after 2 s.
func impatient(t *testing.T, root string, zooKeeper ...string) *harness.Replica {
	t.Helper()
	replica := cluster.Launch(t, harness.ReplicaSpec{Root: root, ZooKeeper: zooKeeper, Flags: []string{"--request-timeout", "2s"}})
	harness.Must(t, replica.WaitFor(harness.Context(t), "/healthz"))
	return replica
}

func TestReplicasAnswer503WithoutAQuorumAndRecoverUnaided(t *testing.T) {
	_, followers := disrupt(t)
	running := impatient(t, harness.NewRoot())
	held := running.Settle(t, harness.Take("x")).Want(t, http.StatusOK)

	kill(t, followers[0])
	kill(t, followers[1])
	wantUnavailable(t, running, held)

	harness.Must(t, server(followers[0]).Start())
	running.Settle(t, held.Renewal()).Want(t, http.StatusOK)
	harness.Must(t, running.WaitReady(harness.Context(t)))
}

func TestAReplicaStartsWithZooKeeperDownAndLeasesSurviveItsRestart(t *testing.T) {
	disrupt(t)
	root := harness.NewRoot()
	veteran := cluster.Replica(t, root)
	held := veteran.OK(t, harness.Take("x"))

	for i := range cluster.Servers() {
		kill(t, i)
	}
	newcomer := impatient(t, root)
	wantUnavailable(t, newcomer, held)
	for _, server := range cluster.Servers() {
		harness.Must(t, server.Start())
	}

	harness.Must(t, newcomer.WaitReady(harness.Context(t)))
	newcomer.Settle(t, held.Renewal()).Want(t, http.StatusOK)
	release(t, veteran, held)
	if next := newcomer.Settle(t, harness.Take("x")).Want(t, http.StatusOK); next.Lease.Token <= held.Lease.Token {
		t.Errorf("token %d was granted after %d", next.Lease.Token, held.Lease.Token)
	}
}

// Until syncLimit passes, a leader that is cut off believes that it leads. It
// serves reads and accepts re-attaches, and can commit nothing.
func TestAnIsolatedLeaderConfirmsNothing(t *testing.T) {
	leader, followers := disrupt(t)
	root := harness.NewRoot()
	minority := impatient(t, root, server(leader).Addr())
	majority := cluster.Replica(t, root, server(followers[0]).Addr(), server(followers[1]).Addr())
	held := minority.Settle(t, harness.Take("x")).Want(t, http.StatusOK)

	harness.Must(t, cluster.Isolate(leader))
	wantUnavailable(t, minority, held)
	majority.Settle(t, held.Renewal()).Want(t, http.StatusOK)
	release(t, majority, held)
	successor := majority.Settle(t, harness.Take("x")).Want(t, http.StatusOK)

	harness.Must(t, cluster.Heal())
	minority.WantHeld(t, successor.Lease)
	minority.Settle(t, held.Renewal()).WantProblem(t, http.StatusGone, "not_holder")
}

func TestLeasesAndTokenOrderSurviveTheLeadersDeath(t *testing.T) {
	leader, _ := disrupt(t)
	root := harness.NewRoot()
	first, second := cluster.Replica(t, root), cluster.Replica(t, root)
	kept := first.OK(t, harness.Take("kept"))
	abandoned := first.OK(t, harness.Acquire("abandoned", harness.Claim{TTL: 3 * time.Second}))

	kill(t, leader)
	second.Outwait(t, abandoned)
	second.Settle(t, kept.Renewal()).Want(t, http.StatusOK)
	release(t, first, kept)
}

func TestOneBadServerSpoilsNoRequest(t *testing.T) {
	for name, harm := range map[string]func(*testing.T, int){"dead": kill, "frozen": freeze} {
		t.Run(name, func(t *testing.T) {
			_, followers := disrupt(t)
			root := harness.NewRoot()
			veteran := cluster.Replica(t, root)
			held := veteran.OK(t, harness.Take("held"))

			harm(t, followers[0])
			veteran.OK(t, held.Renewal())
			newcomer := cluster.Replica(t, root)
			for i := range 6 {
				cycle(t, veteran, newcomer, "there-"+strconv.Itoa(i))
				cycle(t, newcomer, veteran, "back-"+strconv.Itoa(i))
			}
		})
	}
}

func TestAnUnresolvableServerSpoilsNoRequest(t *testing.T) {
	t.Parallel()
	replica := cluster.Replica(t, harness.NewRoot(), append([]string{"zookeeper.invalid:2181"}, harness.Addrs(cluster)...)...)
	for i := range 8 {
		cycle(t, replica, replica, strconv.Itoa(i))
	}
}
