// Command crowd holds a lock in a process with few descriptors and many waiters, and then
// uses the rest up itself. It fails if that costs the lease or a waiter its turn, or if the
// waiters leave it no descriptor.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/zklock/client"
)

func main() {
	check(syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 256, Max: 256}))
	locks, err := client.FromEnv()
	check(err)
	ctx := context.Background()
	name := os.Args[1]
	lock, err := locks.Acquire(ctx, name, client.Options{})
	check(err)

	nothing := func(context.Context, int64) error { return nil }
	var waiters errgroup.Group
	for range 300 {
		waiters.Go(func() error { return locks.Do(ctx, name, client.Options{Wait: client.Forever}, nothing) })
	}
	awaitRenewals(lock, 2)
	for !canOpenFiles(16) { // A burst of requests may have them for a moment.
		awaitRenewals(lock, 1)
	}
	check(locks.Do(ctx, name+"/free", client.Options{Wait: time.Minute}, nothing))
	check(lock.Release(ctx))
	check(waiters.Wait())

	locks.Close()
	lock, err = locks.Acquire(ctx, name, client.Options{})
	check(err)
	for err == nil {
		_, err = syscall.Dup(0)
	}
	waiters.Go(func() error { return locks.Do(ctx, name, client.Options{Wait: client.Forever}, nothing) })
	awaitRenewals(lock, 1)
	check(lock.Release(ctx))
	check(waiters.Wait())
	fmt.Println("all had their turns")
}

func canOpenFiles(count int) bool {
	for range count {
		file, err := os.Open(os.DevNull)
		if err != nil {
			return false
		}
		defer file.Close()
	}
	return true
}

func awaitRenewals(lock *client.Lock, count int) {
	for range count {
		for last := lock.Lease().RenewedAt; lock.Lease().RenewedAt.Equal(last); time.Sleep(50 * time.Millisecond) {
			check(lock.Err())
		}
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
