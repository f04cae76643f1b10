//go:build unix

// Pool limits worker processes with a semaphore, and fences each of its slots in
// PostgreSQL. One worker is frozen past its lease, and its late write is refused.
//
// The part to copy is worker.go.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"
	"github.com/jackc/pgx/v5"

	"example.com/zklock/examples/internal/rig"
)

type options struct {
	URL string `default:"http://127.0.0.1:8080" help:"A running zklock."`

	Story  story  `cmd:"" default:"1" help:"Freeze one worker past its lease, and see its write refused (the default)."`
	Worker worker `cmd:"" hidden:""`
}

func main() {
	var opts options
	command := kong.Parse(&opts, kong.Name("pool"), kong.Description("Workers fenced by slot, in a PostgreSQL of its own."))
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	command.BindTo(ctx, (*context.Context)(nil))
	err := command.Run(opts)
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx) // This is the signal, not the dead worker that it led to.
	}
	stop()
	command.FatalIfErrorf(err)
}

// story fills the pool, freezes a worker, and tells what happens.
type story struct{}

func (story) Run(ctx context.Context, opts options) error {
	return rig.Run(ctx, opts.URL, schema, func(r *rig.Rig, db *pgx.Conn) error {
		var workers []*rig.Worker
		defer func() {
			for _, w := range workers {
				w.Kill()
			}
		}()
		// startWorker returns once the new worker has a slot.
		startWorker := func(name, ttl string) (*rig.Worker, error) {
			w, err := r.StartWorker(ctx, name, "--url="+opts.URL, "--ttl="+ttl)
			if err != nil {
				return nil, err
			}
			workers = append(workers, w)
			var granted report
			if err := w.Reports.Decode(&granted); err != nil {
				return nil, fmt.Errorf("%s has stopped: %w", name, err)
			}
			fmt.Printf("%s gets slot %d with token %d\n", name, granted.Slot, granted.Token)
			return w, nil
		}
		return runStory(ctx, db, startWorker)
	})
}

func runStory(ctx context.Context, db *pgx.Conn, startWorker func(name, ttl string) (*rig.Worker, error)) error {
	alice, err := startWorker("alice", "1m")
	if err != nil {
		return err
	}
	bob, err := startWorker("bob", "2s")
	if err != nil {
		return err
	}
	if err := bob.Freeze(); err != nil {
		return err
	}
	fmt.Println("bob is frozen with SIGSTOP; the pool is full, so carol waits for his 2s lease to run out")
	carol, err := startWorker("carol", "1m")
	if err != nil {
		return err
	}
	if err := finish(carol); err != nil {
		return err
	}
	if err := bob.Thaw(); err != nil {
		return err
	}
	fmt.Println("bob wakes")
	if err := errors.Join(finish(bob), finish(alice)); err != nil {
		return err
	}

	var results string
	if err := db.QueryRow(ctx, `SELECT string_agg(result, ' and ' ORDER BY slot) FROM slots`).Scan(&results); err != nil {
		return err
	}
	fmt.Println("the slots hold the results of", results)
	if results != "alice and carol" {
		return errors.New("the fence failed: they should be those of alice and carol")
	}
	return nil
}

// finish lets a worker write, and tells what came of it.
func finish(w *rig.Worker) error {
	var outcome report
	if err := errors.Join(w.Orders.Encode(struct{}{}), w.Reports.Decode(&outcome)); err != nil {
		return fmt.Errorf("%s has stopped: %w", w.Name, err)
	}
	verdict := "refused"
	if outcome.Written {
		verdict = "accepted"
	}
	fmt.Printf("%s writes to slot %d with token %d: %s\n", w.Name, outcome.Slot, outcome.Token, verdict)
	return nil
}
