//go:build unix

// Billing shows why a lock needs a fence. Worker processes add charges to an
// invoice in PostgreSQL under a zklock lock, and are frozen with SIGSTOP between
// their read and their write.
//
// The parts to copy are worker.go and ledger.go. The rest stages the show.
package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/alecthomas/kong"

	"example.com/zklock/client"
)

// patience bounds each wait, over and above the time that a lease takes to end.
const patience = time.Minute

type options struct {
	URL string        `default:"http://127.0.0.1:8080" help:"A running zklock."`
	TTL time.Duration `default:"2s" help:"The workers' lease."`

	Story  story  `cmd:"" default:"1" help:"Freeze one worker past its lease, and see its write refused (the default)."`
	Stress stress `cmd:"" help:"Freeze workers again and again, with the fence and without, and count lost updates."`
	Worker worker `cmd:"" hidden:""`
}

func (o options) Validate() error {
	if o.TTL < time.Second || o.TTL > time.Minute {
		return fmt.Errorf("--ttl is %s; choose from 1s to 1m", o.TTL)
	}
	return nil
}

func main() {
	var opts options
	command := kong.Parse(&opts, kong.Name("billing"), kong.Description("Fenced updates to a PostgreSQL of its own."))
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	command.BindTo(ctx, (*context.Context)(nil))
	err := command.Run(opts)
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx) // the signal, not the dead worker that it led to
	}
	stop()
	command.FatalIfErrorf(err)
}

// stage is what both shows need: a database, and somewhere to start workers.
type stage struct {
	options
	database *postgres
	ledger   *ledger
	crew     *guardian
	prefix   string // of lock names, so that two runs do not meet
}

func withStage(ctx context.Context, opts options, show func(*stage) error) (err error) {
	s := &stage{options: opts, prefix: "billing-" + rand.Text()[:6]}
	if err := checkService(ctx, opts.URL, s.prefix); err != nil {
		return fmt.Errorf("cannot use zklock at %s; start one with \"make run\", or give --url: %w", opts.URL, err)
	}
	if s.database, err = startPostgres(); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.database.stop()) }()
	if s.ledger, err = openLedger(ctx, s.database.url); err != nil {
		return err
	}
	defer s.ledger.close()
	if err := s.ledger.create(ctx); err != nil {
		return err
	}
	if s.crew, err = guardWorkers(); err != nil {
		return err
	}
	defer func() { _ = s.crew.release() }() // it ends by killing its own group
	return show(s)
}

// checkService spares the user a wait for PostgreSQL when zklock is missing.
func checkService(ctx context.Context, url, name string) error {
	locks, err := client.New(client.Config{URLs: []string{url}})
	if err != nil {
		return err
	}
	defer locks.Close()
	_, err = locks.Inspect(ctx, name)
	return err
}
