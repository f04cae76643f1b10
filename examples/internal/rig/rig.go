//go:build unix

// Package rig sets up the examples. It gives each a PostgreSQL of its own, and
// worker processes that can be frozen, and leaves neither behind. A real program
// needs none of this.
package rig

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"example.com/zklock/client"
)

// Patience bounds each wait, over and above the time that a lease takes to end.
const Patience = time.Minute

// Rig is a running database, and somewhere to start workers.
type Rig struct {
	Prefix          string // for lock names, so that two runs do not meet
	Database        string // the URL to give to Connect
	workersGuardian *guardian
}

// Run checks that zklock answers at the URL, starts PostgreSQL, creates the
// schema, and calls show.
func Run(ctx context.Context, url, schema string, show func(*Rig, *pgx.Conn) error) (err error) {
	r := &Rig{Prefix: "example-" + rand.Text()[:6]}
	if err := checkService(ctx, url, r.Prefix); err != nil {
		return fmt.Errorf("cannot use zklock at %s; start one with \"make run\", or give --url: %w", url, err)
	}
	database, err := startPostgres()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, database.stop()) }()
	r.Database = database.url
	conn, err := Connect(ctx, r.Database)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	if _, err := conn.Exec(ctx, schema); err != nil {
		return fmt.Errorf("create the tables: %w", err)
	}
	if r.workersGuardian, err = guardWorkers(); err != nil {
		return err
	}
	defer func() { _ = r.workersGuardian.release() }() // It ends by killing its own group.
	return show(r, conn)
}

// Connect opens a connection to PostgreSQL, for one goroutine.
func Connect(ctx context.Context, database string) (*pgx.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	conn, err := pgx.Connect(ctx, database)
	if err != nil {
		return nil, fmt.Errorf("connect to PostgreSQL: %w", err)
	}
	return conn, nil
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
