//go:build unix

// Package goclient_test runs the Go client against real replicas.
package goclient_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/zklock/client"
	"example.com/zklock/tests/harness"
)

var (
	cluster harness.Cluster
	// common serves the examples, and the tests that need no replica of their own.
	common *harness.Replica
)

func TestMain(m *testing.M) {
	os.Exit(harness.Main(harness.EnsembleSpec{Servers: 1}, func(shared harness.Cluster) (err error) {
		cluster = shared
		ctx, cancel := context.WithTimeout(context.Background(), harness.Patience)
		defer cancel()
		common, err = harness.StartReplica(ctx, shared.Backend, harness.ReplicaSpec{ZooKeeper: harness.Addrs(shared), Root: harness.NewRoot()})
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, common.Close()) }()
		if err := common.WaitReady(ctx); err != nil {
			return err
		}
		return harness.Run(m)
	}))
}

func connect(t *testing.T, cfg client.Config, replicas ...*harness.Replica) *client.Client {
	for _, r := range replicas {
		cfg.URLs = append(cfg.URLs, "http://"+r.Addr())
	}
	c, err := client.New(cfg)
	require.NoError(t, err)
	t.Cleanup(c.Close)
	return c
}

func awaitWaiters(t *testing.T, c *client.Client, name string, count int) {
	for state, err := range c.Watch(harness.Context(t), name) {
		require.NoError(t, err)
		if state.WaiterCount == count {
			return
		}
	}
}

func TestALeaseOutlivesItsReplica(t *testing.T) {
	t.Parallel()
	for name, fail := range map[string]func(*harness.Replica) error{"frozen": (*harness.Replica).Freeze, "killed": (*harness.Replica).Kill} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			root := harness.NewRoot()
			first, second := cluster.Replica(t, root), cluster.Replica(t, root)
			const ttl = 8 * time.Second
			err := connect(t, client.Config{}, first, second).Do(harness.Context(t), "x", client.Options{TTL: ttl},
				func(ctx context.Context, token int64) error {
					require.NoError(t, fail(first))
					select {
					case <-ctx.Done():
					case <-time.After(ttl + 2*time.Second):
					}
					second.WantHeld(t, harness.Lease{Holder: harness.Holder{Name: "x", Token: token}})
					return context.Cause(ctx)
				})
			require.NoError(t, err)
			second.WantFree(t, "x")
		})
	}
}

func TestAWaiterLeavesAFrozenReplica(t *testing.T) {
	t.Parallel()
	root, ctx := harness.NewRoot(), harness.Context(t)
	first, second := cluster.Replica(t, root), cluster.Replica(t, root)
	held := second.OK(t, harness.Acquire("x", harness.Claim{TTL: time.Minute}))
	c := connect(t, client.Config{WaitSlice: time.Hour}, first, second)
	done := make(chan error, 1)
	go func() {
		done <- c.Do(ctx, "x", client.Options{Wait: client.Forever}, func(context.Context, int64) error { return nil })
	}()
	awaitWaiters(t, connect(t, client.Config{}, second), "x", 1)
	require.NoError(t, first.Freeze())
	second.OK(t, held.Release())
	require.NoError(t, <-done)
}

func TestAWaitLongerThanTheTTLGivesAFullLease(t *testing.T) {
	t.Parallel()
	c, ctx := connect(t, client.Config{WaitSlice: 5 * time.Second}, cluster.Replica(t, harness.NewRoot())), harness.Context(t)
	abandoned, err := c.Grant(ctx, "x", client.Options{TTL: 8 * time.Second})
	require.NoError(t, err)
	lock, err := c.Acquire(ctx, "x", client.Options{TTL: 5 * time.Second, Wait: client.Forever})
	require.NoError(t, err)
	require.Negative(t, abandoned.Remaining())
	require.Greater(t, lock.Token(), abandoned.Token)
	require.NoError(t, lock.Release(ctx))
	require.ErrorIs(t, lock.Err(), client.ErrReleased)
	_, err = c.Renew(ctx, "x", abandoned.Token)
	require.ErrorIs(t, err, client.ErrNotHolder)
}

func TestListCrossesPagesAndNamesSurviveTheURL(t *testing.T) {
	t.Parallel()
	c, ctx := connect(t, client.Config{}, cluster.Replica(t, harness.NewRoot())), harness.Context(t)
	var want, got []string
	for i := range 105 {
		want = append(want, fmt.Sprintf("a/b ?#%%2F+&é/%03d", i))
	}
	for _, name := range append([]string{"other"}, want...) {
		_, err := c.Grant(ctx, name, client.Options{TTL: 2 * time.Minute})
		require.NoError(t, err)
	}
	for state, err := range c.List(ctx, "a/b ?#%2F+&") {
		require.NoError(t, err)
		got = append(got, state.Name)
	}
	require.Equal(t, want, got)

	for _, name := range []string{"", "..", "a//b", "a\n"} {
		_, err := c.Grant(ctx, name, client.Options{})
		require.ErrorIs(t, err, client.ErrInvalid, "%q", name)
	}
}
