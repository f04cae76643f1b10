package scripted_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

func TestAnAttemptThatIsHeldUpGetsNoSecondName(t *testing.T) {
	r := newRig(t)
	claim := harness.Claim{TTL: harness.Long, Key: harness.NewKey(), Or: []string{"x", "y"}}
	held := r.tap.HoldRequest(createsHolder)
	first := r.tapped.Begin(t, harness.Acquire("x", claim))
	harness.Must(t, held.Wait(harness.Context(t)))
	repeat := r.direct.OK(t, harness.Acquire("y", claim))
	held.Pass()
	if answer := first().Want(t, http.StatusOK, http.StatusServiceUnavailable); answer.Status == http.StatusOK {
		require.Equal(t, repeat.Lease.Name, answer.Lease.Name, "one key got two names")
	}
	require.Len(t, r.tree.Holders(t, r.root), 1, "one key got two names")
}

func TestAWaiterWhoseReplyIsLostGetsOneName(t *testing.T) {
	r := newRig(t)
	both := r.direct.OK(t, harness.Acquire("x", harness.Claim{TTL: harness.Long, Also: []string{"y"}}))
	waiter := r.tapped.Begin(t, harness.Acquire("x", harness.Claim{TTL: harness.Long, Wait: harness.Long, Or: []string{"y"}}))
	r.direct.AwaitWaiters(t, "y", 1)
	lost := r.tap.DropReply(createsHolder)
	r.direct.OK(t, both.Release())
	harness.Must(t, lost.Wait(harness.Context(t)))
	grant := waiter().Want(t, http.StatusOK)
	require.Len(t, r.tree.Holders(t, r.root), 1)
	r.direct.OK(t, grant.Release())
	r.awaitEmptyTree(t)
}

func TestAGrantOfSeveralNamesStoresItsRecordOnce(t *testing.T) {
	r := newRig(t)
	metadata := map[string]string{"k": strings.Repeat("v", 4000)}
	grant := r.tapped.OK(t, harness.Acquire("x", harness.Claim{TTL: time.Minute, Also: []string{"y", "z"}, Metadata: metadata}))
	r.direct.OK(t, harness.Lengthen("y", grant.Lease.Token, harness.Long))
	for _, node := range r.tree.Holders(t, r.root) {
		require.Less(t, len(node.Data), 50)
	}
	require.Equal(t, metadata, r.tapped.OK(t, harness.Inspect("z")).State.Holders[0].Metadata)
	require.Len(t, r.tree.RecordsApart(t, r.root), 1)
	r.tapped.OK(t, grant.Release())
	require.Empty(t, r.tree.RecordsApart(t, r.root))
}

func TestALeaseThatHasLostOneOfItsNodesIsNotRenewedAndCanBeReleased(t *testing.T) {
	r := newRig(t)
	grant := r.tapped.OK(t, harness.Acquire("x", harness.Claim{TTL: harness.Long, Also: []string{"y"}}))
	for _, node := range r.tree.Holders(t, r.root) {
		if strings.Contains(node.Path, "/y/") {
			harness.Must(t, r.tree.Delete(node.Path))
		}
	}
	r.tapped.Send(t, grant.Renewal()).WantProblem(t, http.StatusGone, "not_holder")
	r.direct.OK(t, grant.Release())
	r.direct.WantFree(t, "x")
}
