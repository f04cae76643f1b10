package format1_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

func TestAFormat1HolderIsRenewedInPlace(t *testing.T) {
	t.Parallel()
	root := harness.NewRoot()
	grant := leftByFormat1(t, cluster, root, harness.Claim{TTL: harness.Long, Key: harness.NewKey()})
	current := cluster.Replica(t, root)
	tree := cluster.Tree(t)
	written := tree.Holders(t, root)[0]
	for _, request := range []harness.Request{grant.Renewal(), grant.Request} {
		require.Equal(t, grant.Lease.Token, current.OK(t, request).Lease.Token)
		holders := tree.Holders(t, root)
		require.Len(t, holders, 1)
		require.Equal(t, written.Path, holders[0].Path, "the holder was moved")
		require.Equal(t, written.Session, holders[0].Session, "the holder was moved")
	}

	current.Send(t, harness.Revoke("x", grant.Lease.Token)).WantProblem(t, http.StatusBadRequest, "invalid_request")
	current.Send(t, harness.Lengthen("x", grant.Lease.Token, 2*harness.Long)).WantProblem(t, http.StatusBadRequest, "invalid_request")
	current.OK(t, grant.Renewal())
}

// The replica has known the holder's node since before the renewal, so it must not
// count the lease from then.
func TestAFormat1LeaseLastsAFullTTLFromItsRenewal(t *testing.T) {
	t.Parallel()
	// A renewal counts only if it is answered before the deadline, so on a machine
	// that is too slow for that the test starts over with a longer TTL.
	for ttl := 4 * time.Second; ttl <= 32*time.Second; ttl *= 2 {
		root := harness.NewRoot()
		grant := leftByFormat1(t, cluster, root, harness.Claim{TTL: ttl})
		current := cluster.Replica(t, root)
		current.Send(t, harness.Inspect("x"))
		time.Sleep(time.Until(grant.Deadline().Add(-ttl / 2)))
		if renewal := current.Send(t, grant.Renewal()); renewal.Answered.Before(grant.Deadline()) {
			current.Outwait(t, renewal.Want(t, http.StatusOK))
			return
		}
	}
	t.Fatal("no renewal was answered before its lease's deadline")
}
