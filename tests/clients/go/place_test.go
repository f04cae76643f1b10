//go:build unix

package goclient_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/zklock/client"
	"example.com/zklock/tests/harness"
)

// beginGrant asks for a lock in the background. The result waits for the answer.
func beginGrant(ctx context.Context, c *client.Client, name string, opts client.Options) (await func() (client.Lease, error)) {
	var lease client.Lease
	done := make(chan error, 1)
	go func() {
		var err error
		lease, err = c.Grant(ctx, name, opts)
		done <- err
	}()
	return func() (client.Lease, error) {
		err := <-done
		return lease, err
	}
}

func TestAWaitKeepsItsPlace(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		slice   time.Duration
		disturb func(*harness.Replica) error
	}{
		"through slices":         {time.Second, func(*harness.Replica) error { return nil }},
		"when its replica stops": {0, (*harness.Replica).Terminate},
		"when its replica dies":  {0, (*harness.Replica).Kill},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			root := harness.NewRoot()
			first, second := cluster.Replica(t, root), cluster.Replica(t, root)
			held := second.OK(t, harness.Acquire("x", harness.Claim{TTL: long}))
			c := connect(t, client.Config{WaitSlice: tc.slice}, first, second)
			early := beginGrant(harness.Context(t), c, "x", client.Options{TTL: long, Wait: client.Forever})
			second.AwaitWaiters(t, "x", 1)
			late := second.Begin(t, harness.Acquire("x", harness.Claim{TTL: long, Wait: long}))
			second.AwaitWaiters(t, "x", 2)

			require.NoError(t, tc.disturb(first))
			time.Sleep(13 * time.Second) // This outlasts a place that nobody has come back for.
			second.OK(t, held.Release())
			lease, err := early()
			require.NoError(t, err, "the later waiter may have gone first")
			require.NoError(t, c.Release(t.Context(), "x", lease.Token))
			require.Greater(t, late().Want(t, 200).Lease.Token, lease.Token)
		})
	}
}

func TestACallerThatGivesUpHasLeftTheQueueWhenItReturns(t *testing.T) {
	t.Parallel()
	c, name := connect(t, client.Config{AttemptTimeout: harness.Patience}, common), harness.NewKey()
	held := common.OK(t, harness.Acquire(name, harness.Claim{TTL: long}))

	_, err := c.Grant(harness.Context(t), name, client.Options{Wait: 300 * time.Millisecond})
	require.ErrorIs(t, err, client.ErrHeld)
	require.Zero(t, common.WantHeld(t, held.Lease).WaiterCount)

	ctx, cancel := context.WithCancel(t.Context())
	cancelled := beginGrant(ctx, c, name, client.Options{Wait: client.Forever})
	common.AwaitWaiters(t, name, 1)
	cancel()
	_, err = cancelled()
	require.ErrorIs(t, err, context.Canceled)
	require.Zero(t, common.WantHeld(t, held.Lease).WaiterCount)
}

func TestACancellationThatRacesTheGrantLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	c := connect(t, client.Config{AttemptTimeout: harness.Patience}, common)
	for round := range 20 {
		name := harness.NewKey()
		held := common.OK(t, harness.Acquire(name, harness.Claim{TTL: long}))
		ctx, cancel := context.WithCancel(t.Context())
		waiter := beginGrant(ctx, c, name, client.Options{TTL: long, Wait: client.Forever})
		common.AwaitWaiters(t, name, 1)
		time.AfterFunc(time.Duration(round)*500*time.Microsecond, cancel)
		common.OK(t, held.Release())
		if lease, err := waiter(); err == nil {
			require.NoError(t, c.Release(t.Context(), name, lease.Token))
		}
		// A grant that was left behind would outlast this wait.
		common.OK(t, harness.Acquire(name, harness.Claim{Wait: 30 * time.Second}))
	}
}
