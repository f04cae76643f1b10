//go:build unix

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"example.com/zklock/client"
	"example.com/zklock/examples/internal/rig"
)

var errGaveUp = errors.New("the lease ended before the write")

// charge is an order to add an amount to an invoice.
type charge struct {
	Invoice int
	Amount  int64
	Fenced  bool
}

// step is how far a worker has got with a charge.
type step string

const (
	stepRead    step = "read" // the worker now waits for leave to write
	stepWritten step = "written"
	stepRefused step = "refused" // by the database
	stepGaveUp  step = "gave up" // the worker itself saw its lease end
)

// report is a line of a worker's output.
type report struct {
	Step  step
	Token int64
	Total int64 // as read, or as the worker wrote or tried to write it
}

// worker is the process that makes charges. It takes them as JSON lines on its
// input, and answers with reports.
type worker struct {
	Name     string
	Prefix   string
	Database string `env:"EXAMPLE_DATABASE"` // not an argument, because it holds a password

	locks   *client.Client
	ledger  *ledger
	orders  *json.Decoder
	reports *json.Encoder
}

func (w *worker) Run(ctx context.Context, opts options) (err error) {
	if w.locks, err = client.New(client.Config{URLs: []string{opts.URL}}); err != nil {
		return err
	}
	defer w.locks.Close()
	conn, err := rig.Connect(ctx, w.Database)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	w.ledger = &ledger{conn}
	w.orders, w.reports = json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	for {
		var order charge
		err := w.orders.Decode(&order)
		if err == nil {
			err = w.serve(ctx, opts, order)
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return fmt.Errorf("%s: %w", w.Name, err)
		}
	}
}

// serve makes one attempt at a charge, under the invoice's lock.
func (w *worker) serve(ctx context.Context, opts options, order charge) error {
	ctx, cancel := context.WithTimeout(ctx, opts.TTL+rig.Patience)
	defer cancel()
	name := fmt.Sprintf("%s/invoice-%d", w.Prefix, order.Invoice)
	terms := client.Options{TTL: opts.TTL, Wait: client.Forever, Owner: w.Name}

	var outcome report
	err := w.locks.Do(ctx, name, terms, func(lease context.Context, token int64) (err error) {
		outcome.Token = token
		if outcome.Total, err = w.add(ctx, lease, order, token); err == nil {
			outcome.Step = stepWritten
		}
		return err
	})
	switch {
	case outcome.Step == stepWritten:
		// Even if Do reports a lost lease, the write is in. A retry would charge twice.
	case errors.Is(err, errFenced):
		outcome.Step = stepRefused
	case errors.Is(err, errGaveUp):
		outcome.Step = stepGaveUp
	default:
		return err
	}
	return w.reports.Encode(outcome)
}

// add reads the total, works out the new one, and writes it. The sum stands for
// work that SQL cannot do, such as asking a tax service: a plain sum would need
// no lock.
//
// The statements do not run on the lease's context. A write that is cancelled
// midway may or may not have happened, whereas one that is left to finish gets
// a clear answer from the fence.
func (w *worker) add(ctx, lease context.Context, order charge, token int64) (total int64, err error) {
	if order.Fenced {
		total, err = w.ledger.readFenced(ctx, order.Invoice, token)
	} else {
		total, err = w.ledger.read(ctx, order.Invoice)
	}
	if err != nil {
		return 0, err
	}
	if lease.Err() != nil {
		return 0, errGaveUp
	}
	// That check is not enough: the freeze comes just after it.
	if err := w.pause(report{Step: stepRead, Token: token, Total: total}); err != nil {
		return 0, err
	}
	total += order.Amount
	if order.Fenced {
		return total, w.ledger.writeFenced(ctx, order.Invoice, token, total)
	}
	return total, w.ledger.writeUnfenced(ctx, order.Invoice, total)
}

// pause lets the parent aim its SIGSTOP between the read and the write.
func (w *worker) pause(read report) error {
	if err := w.reports.Encode(read); err != nil {
		return err
	}
	return w.orders.Decode(&struct{}{})
}
