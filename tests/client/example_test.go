//go:build unix

package client_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/zklock/client"
)

func TestTheManualsExamplesAreThoseThatRunHere(t *testing.T) {
	t.Parallel()
	manual, err := os.ReadFile("../../docs/client.md")
	require.NoError(t, err)
	source, err := os.ReadFile("example_test.go")
	require.NoError(t, err)
	unindent := strings.NewReplacer("\t", "").Replace
	// The manual's opening example calls the reader's own code.
	_, sections, _ := strings.Cut(string(manual), "\n## ")
	examples := regexp.MustCompile("(?s)```go\n(.*?)```").FindAllStringSubmatch(sections, -1)
	require.NotEmpty(t, examples)
	for _, example := range examples {
		require.Contains(t, unindent(string(source)), unindent(example[1]))
	}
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

func Example_lengthen() {
	locks, ctx := setUp()
	err := locks.Do(ctx, "migration", client.Options{}, func(ctx context.Context, token int64) error {
		return client.FromContext(ctx).Lengthen(ctx, 10*time.Minute)
	})
	fmt.Println(err)
	// Output: <nil>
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
