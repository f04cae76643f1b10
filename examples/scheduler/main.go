// Command scheduler is a singleton with standbys. Start it on several hosts:
// one runs the job, and another takes over when that one stops or dies.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"example.com/zklock/client"
)

func main() {
	urls := flag.String("url", "http://127.0.0.1:8080", "zklock replicas, separated by commas")
	ttl := flag.Duration("ttl", 10*time.Second, "how long a dead leader blocks the standbys")
	every := flag.Duration("every", time.Second, "time between jobs")
	flag.Parse()
	if err := run(strings.Split(*urls, ","), *ttl, *every); err != nil {
		log.Fatal(err)
	}
}

func run(urls []string, ttl, every time.Duration) error {
	if every <= 0 {
		return errors.New("-every must be positive, like 1s")
	}
	locks, err := client.New(client.Config{URLs: urls, APIKey: os.Getenv("ZKLOCK_API_KEY")})
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	for {
		log.Print("standing by")
		err := locks.Do(ctx, "scheduler", client.Options{TTL: ttl, Wait: client.Forever},
			func(ctx context.Context, token int64) error { return lead(ctx, token, every) })
		if ctx.Err() != nil {
			return nil
		}
		if !errors.Is(err, client.ErrLeaseLost) {
			return err
		}
		log.Print(err)
	}
}

// lead runs the job until ctx ends. A real job would hand the token to whatever
// it writes to, so that a former leader's late write is refused.
func lead(ctx context.Context, token int64, every time.Duration) error {
	log.Print("leading")
	ticker := time.NewTicker(every)
	defer ticker.Stop()
	for ctx.Err() == nil {
		if _, err := fmt.Printf("job run by process %d with token %d\n", os.Getpid(), token); err != nil {
			return err
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
		}
	}
	return nil
}
