//go:build unix

package goclient_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/zklock/client"
	"example.com/zklock/tests/harness"
)

func TestTheManualsExamplesAreThoseThatRunHere(t *testing.T) {
	t.Parallel()
	unindent := strings.NewReplacer("\t", "").Replace
	source := unindent(harness.Source(t, "tests/clients/go/example_test.go") + harness.Source(t, "client/locktest/locktest_test.go"))
	for _, page := range []string{"README.md", "docs/client.md"} {
		for _, example := range harness.Examples(t, page, "go") {
			require.Contains(t, source, unindent(example))
		}
	}
}

func firstLock(ctx context.Context) error {
	locks, err := client.FromEnv()
	if err != nil {
		return err
	}
	return locks.Do(ctx, "account-42", client.Options{Wait: 30 * time.Second},
		func(ctx context.Context, token int64) error {
			fmt.Println("working with token", token)
			return nil
		})
}

func TestTheReadmesExample(t *testing.T) {
	t.Setenv("ZKLOCK_URL", "http://"+common.Addr())
	require.NoError(t, firstLock(t.Context()))
}

func setUp() (*client.Client, context.Context) {
	locks, err := client.New(client.Config{URLs: []string{"http://" + common.Addr()}})
	check(err)
	return locks, context.Background()
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func Example_semaphore() {
	locks, ctx := setUp()
	opts := client.Options{MaxHolders: 4, Wait: time.Hour}
	err := locks.Do(ctx, "gpus", opts, func(ctx context.Context, token int64) error {
		fmt.Println("training on GPU", client.FromContext(ctx).Slot())
		return nil
	})
	check(err)
	// Output: training on GPU 0
}

func Example_severalNames() {
	locks, ctx := setUp()
	opts := client.Options{Also: []string{"account-1"}, Wait: time.Minute}
	err := locks.Do(ctx, "account-2", opts, func(ctx context.Context, token int64) error {
		fmt.Println("moving money between", client.FromContext(ctx).Lease().Names)
		return nil
	})
	check(err)
	// Output: moving money between [account-1 account-2]
}

func Example_anyName() {
	locks, ctx := setUp()
	_, err := locks.Grant(ctx, "phone-1", client.Options{TTL: time.Hour})
	check(err)
	opts := client.Options{Or: []string{"phone-2"}, Priority: 10, Wait: time.Hour}
	err = locks.Do(ctx, "phone-1", opts, func(ctx context.Context, token int64) error {
		fmt.Println("testing on", client.FromContext(ctx).Name())
		return nil
	})
	check(err)
	// Output: testing on phone-2
}

func Example_lengthen() {
	locks, ctx := setUp()
	err := locks.Do(ctx, "migration", client.Options{}, func(ctx context.Context, token int64) error {
		return client.FromContext(ctx).Lengthen(ctx, 10*time.Minute)
	})
	fmt.Println(err)
	// Output: <nil>
}

func Example_renewMany() {
	locks, ctx := setUp()
	first, err := locks.Grant(ctx, "shard-1", client.Options{TTL: time.Hour})
	check(err)
	second, err := locks.Grant(ctx, "shard-2", client.Options{TTL: time.Hour})
	check(err)
	_, err = locks.Revoke(ctx, "shard-2", second.Token, "moved")
	check(err)
	renewals, err := locks.RenewMany(ctx, []client.LeaseID{{Name: "shard-1", Token: first.Token}, {Name: "shard-2", Token: second.Token}})
	if err != nil {
		log.Panic(err)
	}
	for _, r := range renewals {
		fmt.Println(r.Name, r.Err == nil && r.Remaining() > 0)
	}
	// Output:
	// shard-1 true
	// shard-2 false
}

func Example_blocked() {
	locks, ctx := setUp()
	opts := client.Options{BlockOn: client.OnFailure}
	err := locks.Do(ctx, "schema", opts, func(context.Context, int64) error {
		return errors.New("step 2 failed")
	})
	fmt.Println(err)

	_, err = locks.Acquire(ctx, "schema", opts)
	var refusal *client.Error
	if errors.Is(err, client.ErrBlocked) && errors.As(err, &refusal) {
		fmt.Println("blocked by", refusal.BlockedBy.EndReason)
		err = locks.Clear(ctx, "schema", refusal.BlockedBy.Token, "undid step 1")
	}
	check(err)
	// Output:
	// step 2 failed
	// blocked by step 2 failed
}

func Example_revoke() {
	locks, ctx := setUp()
	lock, err := locks.Acquire(ctx, "backup", client.Options{})
	check(err)
	_, err = locks.Revoke(ctx, "backup", lock.Token(), "stuck since noon")
	check(err)
	<-lock.Context().Done()
	fmt.Println(errors.Is(lock.Release(ctx), client.ErrRevoked))
	// Output: true
}
