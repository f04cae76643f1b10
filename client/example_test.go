package client_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"example.com/zklock/client"
)

func connect() *client.Client {
	locks, err := client.New(client.Config{URLs: []string{"http://127.0.0.1:8080"}})
	if err != nil {
		log.Fatal(err)
	}
	return locks
}

func ExampleClient_Do() {
	err := connect().Do(context.Background(), "account-42", client.Options{Wait: time.Minute},
		func(ctx context.Context, token int64) error {
			fmt.Println("billing with fencing token", token)
			return ctx.Err()
		})
	if err != nil {
		log.Fatal(err)
	}
}

func ExampleClient_Acquire() {
	lock, err := connect().Acquire(context.Background(), "report", client.Options{})
	if errors.Is(err, client.ErrHeld) {
		fmt.Println("somebody else is on it")
		return
	} else if err != nil {
		log.Fatal(err)
	}
	for page := 1; page <= 3 && lock.Err() == nil; page++ {
		fmt.Println("writing page", page)
	}
	if err := lock.Release(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func ExampleClient_Watch() {
	for state, err := range connect().Watch(context.Background(), "scheduler") {
		if err != nil {
			log.Fatal(err)
		}
		if !state.Held() {
			break
		}
		fmt.Println("the leader is", state.Holders[0].Owner)
	}
}
