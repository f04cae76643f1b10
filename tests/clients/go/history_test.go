//go:build unix

package goclient_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/zklock/client"
	"example.com/zklock/tests/harness"
)

func TestFailedWorkBlocksTheLockUntilItIsCleared(t *testing.T) {
	t.Parallel()
	c, ctx, name := connect(t, client.Config{WaitSlice: time.Second, AttemptTimeout: long}, common), harness.Context(t), "blocked/"+harness.NewKey()
	opts := client.Options{TTL: time.Minute, Owner: "ann", BlockOn: client.OnFailure}
	failure := errors.New("no disk")
	require.Equal(t, failure, c.Do(ctx, name, opts, func(context.Context, int64) error { return failure }))

	opts.Wait = 1500 * time.Millisecond
	began := time.Now()
	_, err := c.Acquire(ctx, name, opts)
	require.GreaterOrEqual(t, time.Since(began), opts.Wait)
	require.ErrorIs(t, err, client.ErrBlocked)
	require.NotErrorIs(t, err, client.ErrHeld)
	refusal, _ := errors.AsType[*client.Error](err)
	block := refusal.BlockedBy
	require.Equal(t, "no disk", block.EndReason)

	_, err = c.Grant(ctx, name+"/held", client.Options{TTL: time.Minute})
	require.NoError(t, err)
	var listed []*client.Hold
	for state, err := range c.ListBlocked(ctx, name) {
		require.NoError(t, err)
		listed = append(listed, state.BlockedBy)
	}
	require.Equal(t, []*client.Hold{block}, listed)

	var previous *client.Hold
	done := make(chan error, 1)
	opts.Wait = client.Forever
	go func() {
		done <- c.Do(ctx, name, opts, func(ctx context.Context, _ int64) error {
			previous = client.FromContext(ctx).Previous()
			return nil
		})
	}()
	awaitWaiters(t, c, name, 1)
	require.NoError(t, c.Clear(ctx, name, block.Token, "repaired"))
	require.NoError(t, <-done)
	require.Equal(t, client.Failed, previous.End)
	require.Equal(t, "repaired", previous.ClearReason)
	require.ErrorIs(t, c.Clear(ctx, name, block.Token, ""), client.ErrNotHolder)
}

func TestHistoryIsReadByPageAndByTime(t *testing.T) {
	t.Parallel()
	c, ctx, name := connect(t, client.Config{}, common), harness.Context(t), "a ?#%2F+/"+harness.NewKey()
	for _, ending := range []client.Ending{{End: client.Forced}, {End: client.Failed}, {Keep: time.Hour}} {
		lock, err := c.Acquire(ctx, name, client.Options{TTL: time.Minute, History: true})
		require.NoError(t, err)
		time.Sleep(2 * time.Millisecond) // No two holds begin in the same millisecond.
		require.NoError(t, lock.ReleaseWith(ctx, ending))
	}
	state, err := c.Inspect(ctx, name)
	require.NoError(t, err)
	require.True(t, state.Holders[0].Finished)

	first, err := c.History(ctx, name, client.HistoryQuery{Limit: 2})
	require.NoError(t, err)
	require.Len(t, first.Holds, 2)
	rest, err := c.History(ctx, name, client.HistoryQuery{Cursor: first.NextCursor})
	require.NoError(t, err)
	require.Len(t, rest.Holds, 1)
	require.Equal(t, []client.End{client.Released, client.Failed, client.Forced}, []client.End{first.Holds[0].End, first.Holds[1].End, rest.Holds[0].End})

	then, err := c.History(ctx, name, client.HistoryQuery{At: first.Holds[1].AcquiredAt.In(time.FixedZone("", 3600))})
	require.NoError(t, err)
	require.Equal(t, first.Holds[1:], then.Holds)
}
