package compat_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/zklock/client"
	"example.com/zklock/tests/harness"
)

func currentClient(t *testing.T, replica *harness.Replica) *client.Client {
	t.Helper()
	c, err := client.New(client.Config{URLs: []string{"http://" + replica.Addr()}})
	harness.Must(t, err)
	t.Cleanup(c.Close)
	return c
}

func TestTheCurrentGoClientWaitsOnAReleasedReplica(t *testing.T) {
	t.Parallel()
	released := startReleased(t, harness.NewRoot())
	c, ctx := currentClient(t, released), harness.Context(t)
	held := released.OK(t, acquire("x"))
	_, err := c.Grant(ctx, "x", client.Options{Wait: 300 * time.Millisecond})
	require.ErrorIs(t, err, client.ErrHeld)
	released.AwaitWaiters(t, "x", 0)

	done := make(chan error, 1)
	go func() {
		lock, err := c.Acquire(ctx, "x", client.Options{TTL: long, Wait: client.Forever})
		if err == nil {
			err = lock.Release(ctx)
		}
		done <- err
	}()
	released.AwaitWaiters(t, "x", 1)
	released.OK(t, held.Release())
	require.NoError(t, <-done)
	released.WantFree(t, "x")
}

func TestCurrentClientsGetNothingWeakerFromAReleasedReplica(t *testing.T) {
	t.Parallel()
	released := startReleased(t, harness.NewRoot())
	c, ctx := currentClient(t, released), harness.Context(t)
	for parameter, opts := range map[string]client.Options{"max_holders": {MaxHolders: 2}, "also": {Also: []string{"y"}}} {
		for _, opts.Wait = range []time.Duration{0, client.Forever} {
			_, err := c.Grant(ctx, "x", opts)
			require.ErrorIs(t, err, client.ErrUnsupported)
			require.ErrorContains(t, err, `too old to know "`+parameter+`"`)
			released.WantFree(t, "x")
		}
	}

	held := released.OK(t, acquire("x")).Lease
	_, err := c.Revoke(ctx, "x", held.Token, "")
	require.ErrorIs(t, err, client.ErrUnsupported)
	require.ErrorIs(t, c.ReleaseWithReason(ctx, "x", held.Token, "why"), client.ErrUnsupported)
	_, err = c.Lengthen(ctx, "x", held.Token, 2*long)
	require.ErrorIs(t, err, client.ErrInvalid)

	const usage = 64
	url := "--url=http://" + released.Addr()
	run(t, usage, local.Binary(), "revoke", url, "x")
	require.Empty(t, run(t, usage, local.Binary(), "run", url, "--max-holders=2", "y", "--", "echo", "ran"))
	require.Empty(t, run(t, usage, local.Binary(), "run", url, "--keep=20h", "y", "--", "echo", "ran"))
	released.WantHeld(t, held)
	_, err = c.Renew(ctx, "x", held.Token)
	require.NoError(t, err)
}
