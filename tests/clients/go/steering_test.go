//go:build unix

package goclient_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/zklock/client"
	"example.com/zklock/tests/harness"
)

func TestAHigherPriorityGoesFirstToWhicheverNameComesFree(t *testing.T) {
	t.Parallel()
	c, ctx, prefix := connect(t, client.Config{AttemptTimeout: harness.Patience}, common), harness.Context(t), harness.NewKey()
	a, b := prefix+"/a", prefix+"/b"
	common.OK(t, harness.Acquire(a, harness.Claim{TTL: long}))
	held := common.OK(t, harness.Acquire(b, harness.Claim{TTL: long}))
	patient, giveUp := context.WithCancel(ctx)
	low := beginGrant(patient, c, a, client.Options{TTL: long, Wait: long, Or: []string{b}, Priority: -3})
	awaitWaiters(t, c, b, 1)
	high := beginGrant(ctx, c, a, client.Options{TTL: long, Wait: long, Or: []string{b}, Priority: 7})
	awaitWaiters(t, c, b, 2)
	state, err := c.Inspect(ctx, b)
	require.NoError(t, err)
	require.Equal(t, []int{7, -3}, []int{state.Waiters[0].Priority, state.Waiters[1].Priority})

	common.OK(t, held.Release())
	lease, err := high()
	require.NoError(t, err)
	require.Equal(t, b, lease.Name)

	giveUp()
	_, err = low()
	require.ErrorIs(t, err, context.Canceled)
	for _, name := range []string{a, b} {
		require.Zero(t, common.OK(t, harness.Inspect(name)).State.WaiterCount, "a place was kept")
	}
}
