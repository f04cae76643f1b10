package sdk

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/sdk/oapi"
)

func TestOapiCodegen(t *testing.T) {
	client, err := oapi.NewClientWithResponses(replica)
	require.NoError(t, err)
	forEachName(t, func(t *testing.T, name, key string) {
		ctx := t.Context()
		terms := oapi.AcquireRequest{TtlSeconds: new(60.0), Owner: new("first"), Metadata: &oapi.Metadata{"job": "42"}}
		grant, err := client.AcquireLockWithResponse(ctx, name, &oapi.AcquireLockParams{IdempotencyKey: &key}, terms)
		require.NoError(t, err)
		require.NotNil(t, grant.JSON200, "%s", grant.Body)
		token := grant.JSON200.Token
		require.Equal(t, name, grant.JSON200.Name)
		require.Equal(t, 60.0, grant.JSON200.TtlSeconds)
		require.Equal(t, *terms.Metadata, grant.JSON200.Metadata)

		replay, err := client.AcquireLockWithResponse(ctx, name, &oapi.AcquireLockParams{IdempotencyKey: &key}, terms)
		require.NoError(t, err)
		require.NotNil(t, replay.JSON200, "%s", replay.Body)
		require.True(t, replay.JSON200.Replayed)

		conflict, err := client.AcquireLockWithResponse(ctx, name, nil, oapi.AcquireRequest{})
		require.NoError(t, err)
		held := conflict.ApplicationproblemJSON409
		require.NotNil(t, held, "%s", conflict.Body)
		require.Equal(t, "held", held.Code)
		require.Equal(t, "first", (*held.Holders)[0].Owner)

		renewal, err := client.RenewLockWithResponse(ctx, name, nil, oapi.RenewRequest{Token: token})
		require.NoError(t, err)
		require.NotNil(t, renewal.JSON200, "%s", renewal.Body)
		require.Equal(t, token, renewal.JSON200.Token)

		leases := []oapi.LeaseId{{Name: name, Token: token}, {Name: name, Token: token + 1}}
		many, err := client.RenewLocksWithResponse(ctx, nil, oapi.RenewManyRequest{Leases: leases})
		require.NoError(t, err)
		require.NotNil(t, many.JSON200, "%s", many.Body)
		require.Equal(t, new(60.0), many.JSON200.Results[0].TtlSeconds)
		require.Equal(t, new("not_holder"), many.JSON200.Results[1].Code)

		page, err := client.ListLocksWithResponse(ctx, &oapi.ListLocksParams{Prefix: &name})
		require.NoError(t, err)
		require.NotNil(t, page.JSON200, "%s", page.Body)
		require.Len(t, page.JSON200.Locks, 1)

		release, err := client.ReleaseLockWithResponse(ctx, name, &oapi.ReleaseLockParams{Token: token})
		require.NoError(t, err)
		require.Equal(t, http.StatusNoContent, release.StatusCode())

		late, err := client.RenewLockWithResponse(ctx, name, nil, oapi.RenewRequest{Token: token})
		require.NoError(t, err)
		require.NotNil(t, late.ApplicationproblemJSON410, "%s", late.Body)
		require.Equal(t, "not_holder", late.ApplicationproblemJSON410.Code)

		state, err := client.GetLockWithResponse(ctx, name, nil)
		require.NoError(t, err)
		require.NotNil(t, state.JSON200, "%s", state.Body)
		require.EqualValues(t, "free", state.JSON200.State)
	})
}

func TestOapiCodegenHistory(t *testing.T) {
	client, err := oapi.NewClientWithResponses(replica)
	require.NoError(t, err)
	ctx, name := t.Context(), "oapi/migration"
	acquire := func() *oapi.AcquireLockResponse {
		terms := oapi.AcquireRequest{TtlSeconds: new(600.0), History: new(true), BlockOn: new(oapi.AcquireRequestBlockOn("failure"))}
		answer, err := client.AcquireLockWithResponse(ctx, name, nil, terms)
		require.NoError(t, err)
		return answer
	}
	release := func(params oapi.ReleaseLockParams) {
		answer, err := client.ReleaseLockWithResponse(ctx, name, &params)
		require.NoError(t, err)
		require.Equal(t, http.StatusNoContent, answer.StatusCode(), "%s", answer.Body)
	}
	history := func(params oapi.GetHistoryParams) *oapi.HistoryPage {
		answer, err := client.GetHistoryWithResponse(ctx, name, &params)
		require.NoError(t, err)
		require.NotNil(t, answer.JSON200, "%s", answer.Body)
		return answer.JSON200
	}

	first := acquire().JSON200
	release(oapi.ReleaseLockParams{Token: first.Token, End: new(oapi.ReleaseLockParamsEnd("failed"))})
	require.Equal(t, first.Token, acquire().ApplicationproblemJSON409.BlockedBy.Token)
	blocked, err := client.ListLocksWithResponse(ctx, &oapi.ListLocksParams{Prefix: &name, State: new(oapi.ListLocksParamsState("blocked"))})
	require.NoError(t, err)
	require.Equal(t, new("failed"), blocked.JSON200.Locks[0].BlockedBy.End)

	release(oapi.ReleaseLockParams{Token: first.Token, Clear: new(true), Reason: new("repaired")})
	second := acquire().JSON200
	require.Equal(t, new("repaired"), second.Previous.ClearReason)
	release(oapi.ReleaseLockParams{Token: second.Token, KeepSeconds: new(600.0)})
	require.Equal(t, new(true), (*acquire().ApplicationproblemJSON409.Holders)[0].Finished)

	cursor := history(oapi.GetHistoryParams{Limit: new(int32(1))}).NextCursor
	require.Equal(t, []oapi.Hold{*second.Previous}, history(oapi.GetHistoryParams{Cursor: cursor}).Holds)
	require.Empty(t, history(oapi.GetHistoryParams{At: new(first.AcquiredAt.Add(-time.Hour))}).Holds)
}
