//go:build clients && unix

package java_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

// shop is the application on three JVMs, and its two replicas. Its activities are:
//
//	reporting  a short job that is due every second, with a lockAtLeastFor of an hour
//	importing  a job that never ends, with a lockAtMostFor of two hours
//	billing    the same with a lockAtLeastFor of an hour; the importer tries to run it
//	leading    Spring Integration's leader election
type shop struct {
	replicas []*harness.Replica
	all      []*node
	living   []*node
}

// Nothing here is timed. A lock that waited for lockAtMostFor would outlast any patience.
func TestASpringApplicationOnThreeJVMs(t *testing.T) {
	t.Parallel()
	shell := buildShopOnAClone(t)
	root := harness.NewRoot()
	s := &shop{replicas: []*harness.Replica{cluster.Replica(t, root), cluster.Replica(t, root)}}
	shell = shell.With(fmt.Sprintf("ZKLOCK_URL=http://%s,http://%s", s.replicas[0].Addr(), s.replicas[1].Addr()))
	for range 3 {
		s.all = append(s.all, startNode(t, shell))
	}
	s.living = slices.Clone(s.all)

	first := s.eachJobRunsOnce(t)
	second := s.theJobMovesOnFromAKilledJVM(t, first)
	s.lockAtLeastForOutlivesThatJVM(t, second)
	leader := s.aRevokedLeaderIsReplaced(t)
	s.anOutageStopsTheWorkAndIsAnError(t, second, leader)
	require.Len(t, runsOf(t, s.all, "reporting"), 1)
}

func buildShopOnAClone(t *testing.T) harness.Shell {
	shell := project(t)
	shell.Run(t, `git clone -q "$1" "$ZKLOCK"`, harness.Snapshot(t))
	install(t, shell)

	dependencies := []string{"<dependency><groupId>org.springframework.boot</groupId><artifactId>spring-boot-starter</artifactId></dependency>"}
	sources := []string{harness.Source(t, "tests/clients/java/testdata/Jobs.java")}
	for _, page := range []string{"clients/java/shedlock/README.md", "clients/java/spring-integration/README.md"} {
		dependencies = append(dependencies, dependencyOf(t, page))
		sources = append(sources, harness.Examples(t, page, "java")...)
	}
	build(t, shell, dependencies, sources)
	return shell
}

// holder returns the run that has a lock, by the service's account.
func (s *shop) holder(t *testing.T, name, activity string) run {
	t.Helper()
	var token int64
	harness.Eventually(t, func() error {
		holders := s.inspect(t, name).Holders
		if len(holders) == 1 {
			token = holders[0].Token
			if slices.ContainsFunc(runsOf(t, s.living, activity), func(r run) bool { return r.token == token }) {
				return nil
			}
		}
		return fmt.Errorf("no living JVM is %s as the holder of %q: %+v", activity, name, holders)
	})
	return awaitRun(t, s.living, activity, token-1)
}

func (s *shop) inspect(t *testing.T, name string) harness.State {
	t.Helper()
	return s.replicas[0].Settle(t, harness.Inspect(name)).Want(t, 200).State
}

func (s *shop) eachJobRunsOnce(t *testing.T) (importer run) {
	for _, n := range s.all {
		n.await(t, "skipped report\n", 1)
	}
	require.Len(t, runsOf(t, s.all, "reporting"), 1)
	require.Equal(t, s.holder(t, "report", "reporting").token, runsOf(t, s.all, "reporting")[0].token)

	importer = s.holder(t, "import", "importing")
	require.Equal(t, importer.node, s.holder(t, "bill", "billing").node)
	for _, n := range s.all {
		if n != importer.node {
			n.awaitNewAttempt(t, "skipped import\n")
		}
	}
	require.Len(t, runsOf(t, s.all, "importing"), 1)
	return importer
}

func (s *shop) theJobMovesOnFromAKilledJVM(t *testing.T, first run) (second run) {
	lease := s.inspect(t, "import").Holders[0]
	require.Equal(t, first.token, lease.Token)
	require.InDelta(t, 10, lease.ExpiresAt.Sub(lease.RenewedAt).Seconds(), 0.01, "the lease outlasts its JVM by one TTL")

	first.node.kill()
	s.living = slices.DeleteFunc(s.living, func(n *node) bool { return n == first.node })
	second = s.holder(t, "import", "importing")
	require.Greater(t, second.token, first.token)
	require.Len(t, runsOf(t, s.all, "importing"), 2)
	t.Log("the job moved on", s.inspect(t, "import").Holders[0].AcquiredAt.Sub(lease.RenewedAt), "after the last renewal that was seen")
	return second
}

func (s *shop) lockAtLeastForOutlivesThatJVM(t *testing.T, importer run) {
	dead := runsOf(t, s.all, "billing")[0]
	harness.Eventually(t, func() error {
		if s.inspect(t, "bill").HeldBy(dead.token) {
			return fmt.Errorf("the dead JVM still has its lease %d", dead.token)
		}
		return nil
	})
	importer.node.awaitNewAttempt(t, "skipped bill\n")
	require.Len(t, runsOf(t, s.all, "billing"), 1)
}

func (s *shop) aRevokedLeaderIsReplaced(t *testing.T) (next run) {
	old := s.holder(t, "leader", "leading")
	revocations := old.node.count(t, "no longer leading\n")
	s.replicas[0].Settle(t, harness.Revoke("leader", old.token)).Want(t, 202)
	old.node.await(t, "no longer leading\n", revocations+1)
	return awaitRun(t, s.living, "leading", old.token)
}

func (s *shop) anOutageStopsTheWorkAndIsAnError(t *testing.T, importer, leader run) {
	for _, replica := range s.replicas {
		require.NoError(t, replica.Kill())
	}
	importer.node.await(t, "the import was interrupted\n", 1)
	leader.node.await(t, "no longer leading\n", leader.node.count(t, "leading with token"))
	for _, n := range s.living {
		n.await(t, `LockException: cannot lock "report"`, 1)
	}
}
