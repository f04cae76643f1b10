package stack_test

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

// The steps share one stack, and each leaves it whole and healthy.
func TestStack(t *testing.T) {
	if !harness.OnContainers() {
		t.Skip(`this needs a container engine; run "make stack-test"`)
	}
	s := &story{stack: newStack(t)}
	s.up(t)
	for _, step := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"only the replicas are published, on loopback", s.exposure},
		{"the image is small and not root", s.image},
		{"a lease outlives its replica and the leader", s.failover},
		{"any one container may be lost", s.anyLoss},
		{"replicas follow servers to new addresses", s.newAddresses},
		{"nothing is healthy without a quorum", s.noQuorum},
		{"tokens rise across down and up", s.downAndUp},
	} {
		if !t.Run(step.name, step.run) {
			return
		}
	}
	s.compose(t, "down", "--volumes")
	for _, list := range [][]string{{"ps", "-a"}, {"network", "ls"}, {"volume", "ls"}} {
		require.Empty(t, s.docker(t, append(list, "-q", "-f", s.filter())...), "left in docker %v", list)
	}
}

type story struct {
	*stack
	highest int64 // of all tokens so far
}

// acquire takes a lock, and checks that its token is the highest yet.
func (s *story) acquire(t *testing.T, replica, name string) harness.Answer {
	t.Helper()
	claim := harness.Claim{TTL: 10 * time.Minute, Key: harness.NewKey()}
	grant := s.callers[replica].Settle(t, harness.Acquire(name, claim)).Want(t, http.StatusOK)
	require.Greater(t, grant.Lease.Token, s.highest)
	s.highest = grant.Lease.Token
	return grant
}

// keep checks that a lease still shuts others out, and can be renewed.
func (s *story) keep(t *testing.T, replica string, held harness.Answer) {
	t.Helper()
	caller := s.callers[replica]
	caller.Settle(t, harness.Acquire(held.Lease.Name, harness.Claim{})).Want(t, http.StatusConflict)
	require.Equal(t, held.Lease.Token, caller.Settle(t, held.Renewal()).Want(t, http.StatusOK).Lease.Token)
}

func (s *story) release(t *testing.T, replica string, held harness.Answer) {
	t.Helper()
	caller := s.callers[replica]
	answer := caller.Send(t, held.Release())
	if answer.Status == http.StatusServiceUnavailable { // it may have happened even so
		caller.Settle(t, held.Release()).Want(t, http.StatusNoContent, http.StatusGone)
	} else {
		answer.Want(t, http.StatusNoContent)
	}
	require.True(t, caller.Settle(t, harness.Inspect(held.Lease.Name)).Want(t, http.StatusOK).State.Free())
}

// work takes, renews and releases a lock through a replica.
func (s *story) work(t *testing.T, replica string) {
	t.Helper()
	grant := s.acquire(t, replica, "work")
	s.keep(t, replica, grant)
	s.release(t, replica, grant)
}

func (s *story) restore(t *testing.T, services ...string) {
	t.Helper()
	for _, service := range services {
		s.docker(t, "start", s.id(t, service))
	}
	s.await(t, "healthy", services...)
}

func (s *story) exposure(t *testing.T) {
	for _, server := range servers {
		require.Empty(t, s.docker(t, "port", s.id(t, server)), server)
	}
	for _, replica := range replicas {
		require.Regexp(t, `^8080/tcp -> 127\.0\.0\.1:\d+$`, s.docker(t, "port", s.id(t, replica)))
	}
}

func (s *story) image(t *testing.T) {
	replica := s.inspect(t, "zklock1")
	require.Regexp(t, `^[1-9]\d*:[1-9]\d*$`, replica.Config.User)
	size, err := strconv.Atoi(s.docker(t, "image", "inspect", "-f", "{{.Size}}", replica.Image))
	require.NoError(t, err)
	t.Logf("the image has %d bytes", size)
	require.Less(t, size, 30_000_000)
	require.Contains(t, s.docker(t, "cp", replica.ID+":/etc/ssl/certs/ca-certificates.crt", "-"), "BEGIN CERTIFICATE")
}

func (s *story) failover(t *testing.T) {
	held := s.acquire(t, "zklock1", "failover")
	s.compose(t, "stop", "zklock1")
	require.Zero(t, s.inspect(t, "zklock1").State.ExitCode, "the replica did not stop cleanly")
	leader := s.leader(t)
	s.compose(t, "stop", leader)

	s.keep(t, "zklock2", held)
	s.release(t, "zklock2", held)
	s.work(t, "zklock2")
	s.restore(t, leader, "zklock1")
}

func (s *story) anyLoss(t *testing.T) {
	for i, victim := range slices.Concat(servers, replicas) {
		granter := replicas[i%2]
		if slices.Contains(replicas, victim) {
			granter = victim
		}
		held := s.acquire(t, granter, "survivor")
		t.Log("killing", victim)
		s.docker(t, "kill", s.id(t, victim))

		left := slices.DeleteFunc(slices.Clone(replicas), func(r string) bool { return r == victim })
		for _, replica := range left {
			s.keep(t, replica, held)
			s.work(t, replica)
		}
		s.release(t, left[0], held)
		require.False(t, s.inspect(t, victim).State.Running, "%s came back, so nothing is proved", victim)
		s.restore(t, victim)
	}
}

// All three move, so a replica that kept an old address has nobody to talk to.
func (s *story) newAddresses(t *testing.T) {
	held := s.acquire(t, "zklock1", "moving")
	starts := func() []string {
		return []string{s.inspect(t, "zklock1").State.StartedAt, s.inspect(t, "zklock2").State.StartedAt}
	}
	before := starts()
	var old []string
	for _, server := range servers {
		ip, _ := s.address(t, server)
		old = append(old, ip)
	}
	for _, server := range servers {
		_, network := s.address(t, server)
		s.docker(t, "kill", s.id(t, server))
		// The engine hands out the lowest free address, which is now the server's.
		squatter := s.docker(t, "run", "-d", "--network", network, "--label", harness.RunLabel+"="+s.Name,
			"--entrypoint", "sleep", s.ZooKeeperImage, "600")
		t.Cleanup(func() { s.docker(t, "rm", "-fv", squatter) })
		s.restore(t, server)
		ip, _ := s.address(t, server)
		require.NotContains(t, old, ip, "%s did not move", server)
	}
	for _, replica := range replicas {
		s.keep(t, replica, held)
		s.work(t, replica)
	}
	s.release(t, "zklock2", held)
	require.Equal(t, before, starts(), "a replica was restarted")
}

func (s *story) noQuorum(t *testing.T) {
	s.docker(t, "kill", s.id(t, "zk1"), s.id(t, "zk2"))
	s.await(t, "unhealthy", "zk3", "zklock1")
	s.callers["zklock1"].Send(t, harness.Acquire("refused", harness.Claim{})).Want(t, http.StatusServiceUnavailable)
	require.Contains(t, s.docker(t, "exec", s.id(t, "zklock1"), "zklock", "health", "--live"), "is live")
	s.restore(t, "zk1", "zk2")
	s.await(t, "healthy", slices.Concat(servers, replicas)...)
}

func (s *story) downAndUp(t *testing.T) {
	held := s.acquire(t, "zklock1", "lasting")
	s.work(t, "zklock1")
	s.compose(t, "down")
	require.Empty(t, strings.Fields(s.docker(t, "ps", "-aq", "-f", s.filter())))
	s.up(t)
	s.work(t, "zklock2")
	s.keep(t, "zklock2", held)
}
