//go:build unix

package goclient_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/zklock/client"
	"example.com/zklock/tests/harness"
)

// long is a TTL that no test outlasts.
const long = 10 * time.Minute

// awaitAudit waits for an audit line of the lock that has the text.
func awaitAudit(t *testing.T, name, text string) {
	harness.Eventually(t, func() error {
		log, err := common.Log()
		require.NoError(t, err)
		for line := range strings.Lines(log) {
			if strings.Contains(line, name) && strings.Contains(line, text) {
				return nil
			}
		}
		return fmt.Errorf("no line about %s has %q", name, text)
	})
}

func TestASemaphoreHandsOnTheSlotThatIsFreed(t *testing.T) {
	t.Parallel()
	c, ctx, name := connect(t, client.Config{}, common), harness.Context(t), harness.NewKey()
	opts := client.Options{TTL: long, MaxHolders: 2}
	first, err := c.Acquire(ctx, name, opts)
	require.NoError(t, err)
	second, err := c.Acquire(ctx, name, opts)
	require.NoError(t, err)
	require.Equal(t, []int{0, 1}, []int{first.Slot(), second.Slot()})
	_, err = c.Grant(ctx, name, opts)
	require.ErrorIs(t, err, client.ErrHeld)

	opts.Wait = client.Forever
	third := beginGrant(ctx, c, name, opts)
	common.AwaitWaiters(t, name, 1)
	require.NoError(t, first.Release(ctx))
	lease, err := third()
	require.NoError(t, err)
	require.Equal(t, new(0), lease.Slot)
	require.Equal(t, 2, lease.MaxHolders)
	require.NoError(t, second.Release(ctx))
}

func TestSeveralNamesAreHeldTogetherOrNotAtAll(t *testing.T) {
	t.Parallel()
	c, ctx, prefix := connect(t, client.Config{}, common), harness.Context(t), harness.NewKey()
	a, b := prefix+"/a", prefix+"/b"
	rival := common.OK(t, harness.Acquire(b, harness.Claim{TTL: long}))
	_, err := c.Grant(ctx, a, client.Options{Also: []string{b}})
	refusal, _ := errors.AsType[*client.Error](err)
	require.ErrorIs(t, err, client.ErrHeld)
	require.Equal(t, b, refusal.Holders[0].Name)
	common.WantFree(t, a)
	common.OK(t, rival.Release())

	require.NoError(t, c.Do(ctx, b, client.Options{TTL: long, Wait: long, Also: []string{a}}, func(ctx context.Context, token int64) error {
		require.Equal(t, []string{a, b}, client.FromContext(ctx).Lease().Names)
		require.Equal(t, -1, client.FromContext(ctx).Slot())
		common.WantHeld(t, harness.Lease{Holder: harness.Holder{Name: a, Token: token}})
		return nil
	}))
	common.WantFree(t, a)
	common.WantFree(t, b)

	_, err = c.Grant(ctx, a, client.Options{Also: []string{"\xff"}})
	require.ErrorIs(t, err, client.ErrInvalid)
}

func TestAHolderFollowsALengtheningBySomebodyElseAndMakesItsOwn(t *testing.T) {
	t.Parallel()
	const week = 7 * 24 * time.Hour
	c, ctx, name := connect(t, client.Config{}, common), harness.Context(t), harness.NewKey()
	lock, err := c.Acquire(ctx, name, client.Options{})
	require.NoError(t, err)
	_, err = c.Lengthen(ctx, name, lock.Token(), long)
	require.NoError(t, err)
	harness.Eventually(t, func() error {
		require.NoError(t, lock.Err())
		if ttl := lock.Lease().TTL(); ttl != long {
			return fmt.Errorf("the TTL is still %v", ttl)
		}
		return nil
	})

	require.NoError(t, lock.Lengthen(ctx, week))
	require.Greater(t, lock.Lease().Remaining(), week*9/10)
	_, err = c.Lengthen(ctx, name, lock.Token(), long)
	require.ErrorIs(t, err, client.ErrInvalid)
	require.NoError(t, lock.Release(ctx))
}

func TestARevokedHolderKeepsTheLockUntilItReleases(t *testing.T) {
	t.Parallel()
	c, ctx, name := connect(t, client.Config{}, common), harness.Context(t), harness.NewKey()
	lock, err := c.Acquire(ctx, name, client.Options{TTL: long, Owner: "ann"})
	require.NoError(t, err)
	holder, err := c.Revoke(ctx, name, lock.Token(), "stuck+late é")
	require.NoError(t, err)
	require.True(t, holder.Revoked)
	require.Equal(t, "ann", holder.Owner)
	awaitAudit(t, name, "stuck+late é")

	_, err = c.Renew(ctx, name, lock.Token())
	require.ErrorIs(t, err, client.ErrRevoked)
	require.ErrorIs(t, err, client.ErrNotHolder)
	require.ErrorIs(t, lock.Lengthen(ctx, 2*long), client.ErrRevoked)
	require.ErrorIs(t, context.Cause(lock.Context()), client.ErrLeaseLost)
	common.WantHeld(t, harness.Lease{Holder: harness.Holder{Name: name, Token: lock.Token()}})

	require.ErrorIs(t, lock.Release(lock.Context()), client.ErrRevoked)
	common.WantFree(t, name)
	_, err = c.Revoke(ctx, name, lock.Token(), "")
	require.ErrorIs(t, err, client.ErrNotHolder)
}

func TestAReleaseGivesItsReasonAndOnlyItsOwnRepeatsSucceed(t *testing.T) {
	t.Parallel()
	// An attempt that timed out would make the last release its own repeat.
	c, ctx, name := connect(t, client.Config{AttemptTimeout: long}, common), harness.Context(t), harness.NewKey()
	lease, err := c.Grant(ctx, name, client.Options{TTL: long})
	require.NoError(t, err)
	require.NoError(t, c.ReleaseWithReason(ctx, name, lease.Token, "all done; 100%"))
	awaitAudit(t, name, "all done; 100%")
	require.ErrorIs(t, c.Release(ctx, name, lease.Token), client.ErrNotHolder)
}
