package client_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"example.com/zklock/client"
	"example.com/zklock/client/locktest"
)

func ExampleClient_Do() {
	locks := locktest.New().Client()
	err := locks.Do(context.Background(), "account-42", client.Options{Wait: time.Minute},
		func(ctx context.Context, token int64) error {
			fmt.Println("billing with fencing token", token)
			return ctx.Err()
		})
	if err != nil {
		log.Panic(err)
	}
	// Output: billing with fencing token 1
}

func ExampleClient_Acquire() {
	locks := locktest.New().Client()
	lock, err := locks.Acquire(context.Background(), "report", client.Options{})
	if errors.Is(err, client.ErrHeld) {
		fmt.Println("somebody else is on it")
		return
	} else if err != nil {
		log.Panic(err)
	}
	for page := 1; page <= 3 && lock.Err() == nil; page++ {
		fmt.Println("writing page", page)
	}
	if err := lock.Release(context.Background()); err != nil {
		log.Panic(err)
	}
	// Output:
	// writing page 1
	// writing page 2
	// writing page 3
}

func ExampleClient_Watch() {
	service := locktest.New()
	service.Occupy("scheduler", "host-1")
	for state, err := range service.Client().Watch(context.Background(), "scheduler") {
		if err != nil {
			log.Panic(err)
		}
		if !state.Held() {
			break
		}
		fmt.Println("the leader is", state.Holders[0].Owner)
		service.Free("scheduler")
	}
	// Output: the leader is host-1
}
