package scripted_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"example.com/zklock/tests/harness"
)

func TestALeaseOutlivesTheReplicaThatGrantedIt(t *testing.T) {
	t.Parallel()
	root := harness.NewRoot()
	first, second := cluster.Replica(t, root), cluster.Replica(t, root)
	kept := first.OK(t, harness.Take("kept"))
	abandoned := first.OK(t, harness.Acquire("abandoned", harness.Claim{TTL: 3 * time.Second}))
	harness.Must(t, first.Kill())

	second.Outwait(t, abandoned)
	second.Send(t, harness.Take("kept")).WantProblem(t, http.StatusConflict, "held")
	if renewal := second.OK(t, kept.Renewal()); renewal.Lease.Token != kept.Lease.Token {
		t.Fatalf("%v; want token %d", renewal, kept.Lease.Token)
	}
	second.OK(t, kept.Release())
	second.WantFree(t, "kept")
}

func TestZooKeeperFreesALockWithEveryReplicaDead(t *testing.T) {
	t.Parallel()
	root := harness.NewRoot()
	replica, tree := cluster.Replica(t, root), cluster.Tree(t)
	kept := replica.OK(t, harness.Take("kept"))
	abandoned := replica.OK(t, harness.Acquire("abandoned", harness.Claim{TTL: 2 * time.Second}))
	harness.Must(t, replica.Kill())

	harness.Eventually(t, func() error {
		if holders := tree.Holders(t, root); len(holders) != 1 || holders[0].Created != kept.Lease.Token {
			return fmt.Errorf("the tree has %d holders; want only token %d", len(holders), kept.Lease.Token)
		}
		return nil
	})
	if early := time.Until(abandoned.Deadline()); early > 0 {
		t.Errorf("the holder was gone %v before its deadline", early)
	}
}

func TestAFrozenReplicaKeepsNoLeaseAlive(t *testing.T) {
	t.Parallel()
	root := harness.NewRoot()
	frozen, other := cluster.Replica(t, root), cluster.Replica(t, root)
	grant := frozen.OK(t, harness.Acquire("x", harness.Claim{TTL: 2 * time.Second}))
	harness.Must(t, frozen.Freeze())
	successor := other.Outwait(t, grant)
	harness.Must(t, frozen.Thaw())

	frozen.Settle(t, grant.Renewal()).WantProblem(t, http.StatusGone, "not_holder")
	frozen.WantHeld(t, successor.Lease)
}

func TestACleanStopReleasesNothing(t *testing.T) {
	t.Parallel()
	replica := cluster.Replica(t, harness.NewRoot())
	granted, renewed := replica.OK(t, harness.Take("granted")), replica.OK(t, harness.Take("renewed"))
	replica.OK(t, renewed.Renewal())

	harness.Must(t, replica.Terminate())
	if status, err := replica.Wait(harness.Context(t)); err != nil || status != 0 {
		t.Fatalf("after SIGTERM: exit status %d, error %v", status, err)
	}
	harness.Must(t, replica.Start())
	harness.Must(t, replica.WaitReady(harness.Context(t)))
	for _, grant := range []harness.Answer{granted, renewed} {
		replica.WantHeld(t, grant.Lease)
		replica.OK(t, grant.Renewal())
	}
}

func TestAnUnknownStorageFormatStopsTheReplica(t *testing.T) {
	t.Parallel()
	root := harness.NewRoot()
	harness.Must(t, cluster.Tree(t).Create(root, []byte(`{"format":99}`)))
	replica := cluster.Launch(t, harness.ReplicaSpec{Root: root})

	status, err := replica.Wait(harness.Context(t))
	harness.Must(t, err)
	log, err := replica.Log()
	harness.Must(t, err)
	if status == 0 || !strings.Contains(log, "format") {
		t.Errorf("exit status %d; want a failure whose message names the format", status)
	}
}
