package main

import (
	"context"
	"errors"
	"log"
	"time"

	"github.com/go-co-op/gocron/v2"

	"example.com/zklock/client"
)

// locker is a gocron.Locker. It takes a lock with the job's name.
type locker struct {
	locks *client.Client
	keep  time.Duration
}

func (l locker) Lock(ctx context.Context, job string) (gocron.Lock, error) {
	lock, err := l.locks.Acquire(ctx, job, client.Options{Keep: l.keep})
	if errors.Is(err, client.ErrHeld) {
		log.Printf("skipping %s, which another host has", job)
	} else if err != nil {
		log.Printf("cannot run %s: %v", job, err) // gocron would not say.
	}
	return unlocker{lock}, err
}

type unlocker struct{ lock *client.Lock }

// Unlock is not told how the job went, so the lock is kept after a failure too.
func (u unlocker) Unlock(ctx context.Context) error {
	err := u.lock.Release(ctx)
	if err != nil {
		log.Printf("%s may run again: %v", u.lock.Name(), err)
	}
	return err
}
