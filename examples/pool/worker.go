//go:build unix

package main

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"time"

	"github.com/jackc/pgx/v5"

	"example.com/zklock/client"
	"example.com/zklock/examples/internal/rig"
)

const poolSize = 2

// Each slot has a row, and so a fence, of its own. One fence for the whole pool
// would let the newest worker shut out the others, whose leases are still good.
const schema = `
	CREATE TABLE slots (
		slot   integer PRIMARY KEY,
		token  bigint NOT NULL,
		result text
	)`

// worker is a process that does one job in a slot of the pool.
type worker struct {
	Name     string
	Prefix   string
	TTL      time.Duration
	Database string `env:"EXAMPLE_DATABASE"`
}

// report is a line of a worker's output.
type report struct {
	Slot    int
	Token   int64
	Written bool
}

func (w worker) Run(ctx context.Context, opts options) error {
	ctx, cancel := context.WithTimeout(ctx, 2*rig.Patience)
	defer cancel()
	locks, err := client.New(client.Config{URLs: []string{opts.URL}})
	if err != nil {
		return err
	}
	defer locks.Close()
	db, err := rig.Connect(ctx, w.Database)
	if err != nil {
		return err
	}
	defer db.Close(ctx)
	outcome, err := w.work(ctx, locks, db)
	if err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(outcome)
}

// work waits for a slot, stores its token in the slot's row, and writes a result there.
func (w worker) work(ctx context.Context, locks *client.Client, db *pgx.Conn) (report, error) {
	lock, err := locks.Acquire(ctx, w.Prefix+"/pool", client.Options{MaxHolders: poolSize, TTL: w.TTL, Wait: client.Forever, Owner: w.Name})
	if err != nil {
		return report{}, err
	}
	// The database says whether the result is in, whatever became of the lease.
	defer func() { _ = lock.Release(context.WithoutCancel(ctx)) }()
	slot, token := lock.Slot(), lock.Token()

	// Storing the token shuts out every earlier holder of this slot.
	fenced, err := db.Exec(ctx, `
		INSERT INTO slots (slot, token) VALUES ($1, $2)
		ON CONFLICT (slot) DO UPDATE SET token = $2 WHERE slots.token <= $2`, slot, token)
	if err != nil {
		return report{}, err
	}
	if fenced.RowsAffected() == 0 {
		return report{}, errors.New("a later holder has taken the slot")
	}

	// A real job goes here, and stops when lock.Context() ends.
	if err := pause(report{Slot: slot, Token: token}); err != nil {
		return report{}, err
	}

	written, err := db.Exec(ctx, `UPDATE slots SET result = $3 WHERE slot = $1 AND token <= $2`, slot, token, w.Name)
	return report{Slot: slot, Token: token, Written: written.RowsAffected() == 1}, err
}

// pause lets the parent aim its SIGSTOP between the storing of the token and the write.
func pause(granted report) error {
	if err := json.NewEncoder(os.Stdout).Encode(granted); err != nil {
		return err
	}
	return json.NewDecoder(os.Stdin).Decode(&struct{}{})
}
