//go:build unix

// Billing shows why a lock needs a fence. Worker processes add charges to an
// invoice in PostgreSQL under a zklock lock, and are frozen with SIGSTOP between
// their read and their write.
//
// The parts to copy are worker.go and ledger.go. The rest runs the demonstration.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/alecthomas/kong"
	"github.com/jackc/pgx/v5"

	"example.com/zklock/examples/internal/rig"
)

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

// setup is what the commands story and stress both need.
type setup struct {
	options
	rig    *rig.Rig
	ledger *ledger
}

func withSetup(ctx context.Context, opts options, show func(*setup) error) error {
	return rig.Run(ctx, opts.URL, schema, func(r *rig.Rig, conn *pgx.Conn) error {
		return show(&setup{opts, r, &ledger{conn}})
	})
}
