// Command gocron schedules two jobs. Start it on several hosts, with ZKLOCK_URL set:
// each time, only one host runs each job.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/go-co-op/gocron/v2"

	"example.com/zklock/client"
)

func main() {
	crontab := flag.String("schedule", "0 * * * * *", "when to run, as a crontab line that begins with seconds")
	keep := flag.Duration("keep", 30*time.Second, "more than the hosts' clocks differ by, and less than the period")
	flag.Parse()
	if err := run(gocron.CronJob(*crontab, true), *keep); err != nil {
		log.Fatal(err)
	}
}

func run(schedule gocron.JobDefinition, keep time.Duration) error {
	locks, err := client.FromEnv()
	if err != nil {
		return err
	}
	scheduler, err := gocron.NewScheduler(gocron.WithDistributedLocker(locker{locks, keep}))
	if err != nil {
		return err
	}
	_, err = scheduler.NewJob(schedule, gocron.NewTask(sendDigest), gocron.WithName("digest"))
	if err != nil {
		return err
	}

	// This job takes the lock itself, to get its token and to be told of a loss.
	report := func(ctx context.Context) {
		err := locks.Do(ctx, "report", client.Options{Keep: keep}, writeReport)
		if errors.Is(err, client.ErrHeld) {
			log.Print("skipping report, which another host has")
		} else if err != nil {
			log.Print(err)
		}
	}
	_, err = scheduler.NewJob(schedule, gocron.NewTask(report), gocron.WithDisabledDistributedJobLocker(true))
	if err != nil {
		return err
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	scheduler.Start()
	<-ctx.Done()
	return scheduler.Shutdown()
}

func sendDigest() { fmt.Println("sending the digest") }

func writeReport(ctx context.Context, token int64) error {
	fmt.Println("writing the report with token", token)
	return ctx.Err()
}
