//go:build unix

package goclient_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/zklock/client"
	"example.com/zklock/tests/harness"
)

func TestRenewManyGivesEachLeaseItsResult(t *testing.T) {
	t.Parallel()
	locks := connect(t, client.Config{}, common)
	ctx := harness.Context(t)
	grant := func(name string) client.LeaseID {
		lease, err := locks.Grant(ctx, harness.NewKey()+name, client.Options{TTL: time.Hour})
		require.NoError(t, err)
		return client.LeaseID{Name: lease.Name, Token: lease.Token}
	}
	held := grant("/%2F é\uFFFD")
	revoked := grant("revoked")
	_, err := locks.Revoke(ctx, revoked.Name, revoked.Token, "")
	require.NoError(t, err)
	notText := client.LeaseID{Name: held.Name[:len(held.Name)-3] + "\xff", Token: held.Token}

	leases := []client.LeaseID{held, revoked, {Name: "never held", Token: 1}, {Name: "", Token: 1}, notText}
	renewals, err := locks.RenewMany(ctx, leases)
	require.NoError(t, err)
	require.Len(t, renewals, len(leases))
	for i, want := range []error{nil, client.ErrRevoked, client.ErrNotHolder, client.ErrInvalid, client.ErrInvalid} {
		require.Equal(t, leases[i], renewals[i].LeaseID)
		require.ErrorIs(t, renewals[i].Err, want)
		require.Equal(t, want == nil, renewals[i].Remaining() > 0)
	}
	require.Equal(t, time.Hour, renewals[0].TTL)
	require.Equal(t, 18*time.Minute, renewals[0].RenewAfter)
}
