package sdk

import (
	"context"
	"testing"
	"time"

	"github.com/ogen-go/ogen/ogenerrors"
	"github.com/stretchr/testify/require"

	"example.com/sdk/ogen"
)

// noKey suits a replica that runs without --keys.
type noKey struct{}

func (noKey) ApiKey(context.Context, ogen.OperationName) (ogen.ApiKey, error) {
	return ogen.ApiKey{}, ogenerrors.ErrSkipClientSecurity
}

func TestOgen(t *testing.T) {
	client, err := ogen.NewClient(replica, noKey{})
	require.NoError(t, err)
	forEachName(t, func(t *testing.T, name, key string) {
		ctx := t.Context()
		terms := ogen.NewOptAcquireRequest(ogen.AcquireRequest{
			TTLSeconds: ogen.NewOptFloat64(60),
			Owner:      ogen.NewOptString("first"),
			Metadata:   ogen.NewOptMetadata(ogen.Metadata{"job": "42"}),
		})
		keyed := ogen.AcquireLockParams{Name: name, IdempotencyKey: ogen.NewOptString(key)}
		grant, err := client.AcquireLock(ctx, terms, keyed)
		lease := as[*ogen.LeaseHeaders](t, grant, err).Response
		require.Equal(t, name, lease.Name)
		require.Equal(t, 60.0, lease.TTLSeconds)
		require.Equal(t, terms.Value.Metadata.Value, lease.Metadata)

		replay, err := client.AcquireLock(ctx, terms, keyed)
		require.True(t, as[*ogen.LeaseHeaders](t, replay, err).Response.Replayed)

		conflict, err := client.AcquireLock(ctx, ogen.OptAcquireRequest{}, ogen.AcquireLockParams{Name: name})
		held := as[*ogen.HeldHeaders](t, conflict, err)
		require.Equal(t, "held", held.Response.Code)
		require.Equal(t, "first", held.Response.Holders[0].Owner)
		require.Positive(t, held.RetryAfter.Value)

		renewal, err := client.RenewLock(ctx, &ogen.RenewRequest{Token: lease.Token}, ogen.RenewLockParams{Name: name})
		require.Equal(t, lease.Token, as[*ogen.LeaseHeaders](t, renewal, err).Response.Token)

		leases := []ogen.LeaseId{{Name: name, Token: lease.Token}, {Name: name, Token: lease.Token + 1}}
		many, err := client.RenewLocks(ctx, &ogen.RenewManyRequest{Leases: leases}, ogen.RenewLocksParams{})
		results := as[*ogen.RenewalResultsHeaders](t, many, err).Response.Results
		require.Equal(t, 60.0, results[0].TTLSeconds.Value)
		require.Equal(t, "not_holder", results[1].Code.Value)

		page, err := client.ListLocks(ctx, ogen.ListLocksParams{Prefix: ogen.NewOptString(name)})
		require.Len(t, as[*ogen.LockPageHeaders](t, page, err).Response.Locks, 1)

		release, err := client.ReleaseLock(ctx, ogen.ReleaseLockParams{Name: name, Token: lease.Token})
		as[*ogen.ReleaseLockNoContent](t, release, err)

		late, err := client.RenewLock(ctx, &ogen.RenewRequest{Token: lease.Token}, ogen.RenewLockParams{Name: name})
		require.Equal(t, "not_holder", as[*ogen.NotHolderHeaders](t, late, err).Response.Code)

		state, err := client.GetLock(ctx, ogen.GetLockParams{Name: name})
		require.EqualValues(t, "free", as[*ogen.LockStateHeaders](t, state, err).Response.State)
	})
}

func TestOgenHistory(t *testing.T) {
	client, err := ogen.NewClient(replica, noKey{})
	require.NoError(t, err)
	ctx, name := t.Context(), "ogen/migration"
	acquire := func() ogen.AcquireLockRes {
		answer, err := client.AcquireLock(ctx, ogen.NewOptAcquireRequest(ogen.AcquireRequest{
			TTLSeconds: ogen.NewOptFloat64(600),
			History:    ogen.NewOptBool(true),
			BlockOn:    ogen.NewOptAcquireRequestBlockOn(ogen.AcquireRequestBlockOnFailure),
		}), ogen.AcquireLockParams{Name: name})
		require.NoError(t, err)
		return answer
	}
	release := func(params ogen.ReleaseLockParams) {
		params.Name = name
		answer, err := client.ReleaseLock(ctx, params)
		as[*ogen.ReleaseLockNoContent](t, answer, err)
	}
	history := func(params ogen.GetHistoryParams) ogen.HistoryPage {
		params.Name = name
		answer, err := client.GetHistory(ctx, params)
		return as[*ogen.HistoryPageHeaders](t, answer, err).Response
	}

	first := as[*ogen.LeaseHeaders](t, acquire(), nil).Response
	release(ogen.ReleaseLockParams{Token: first.Token, End: ogen.NewOptReleaseLockEnd(ogen.ReleaseLockEndFailed)})
	require.Equal(t, first.Token, as[*ogen.HeldHeaders](t, acquire(), nil).Response.BlockedBy.Value.Token)
	blocked, err := client.ListLocks(ctx, ogen.ListLocksParams{
		Prefix: ogen.NewOptString(name), State: ogen.NewOptListLocksState(ogen.ListLocksStateBlocked),
	})
	require.Equal(t, "failed", as[*ogen.LockPageHeaders](t, blocked, err).Response.Locks[0].BlockedBy.Value.End.Value)

	release(ogen.ReleaseLockParams{Token: first.Token, Clear: ogen.NewOptBool(true), Reason: ogen.NewOptString("repaired")})
	second := as[*ogen.LeaseHeaders](t, acquire(), nil).Response
	require.Equal(t, "repaired", second.Previous.Value.ClearReason.Value)
	release(ogen.ReleaseLockParams{Token: second.Token, KeepSeconds: ogen.NewOptFloat64(600)})
	require.True(t, as[*ogen.HeldHeaders](t, acquire(), nil).Response.Holders[0].Finished.Value)

	cursor := history(ogen.GetHistoryParams{Limit: ogen.NewOptInt32(1)}).NextCursor
	require.Equal(t, []ogen.Hold{second.Previous.Value}, history(ogen.GetHistoryParams{Cursor: cursor}).Holds)
	require.Empty(t, history(ogen.GetHistoryParams{At: ogen.NewOptDateTime(first.AcquiredAt.Add(-time.Hour))}).Holds)
}
