//go:build unix

// Transfers moves money between accounts in PostgreSQL, in opposite directions
// at once. Each transfer takes the locks of both its accounts in one grant.
//
// The part to copy is transfer.go.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"
	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"example.com/zklock/client"
	"example.com/zklock/examples/internal/rig"
)

// route is a payment that one teller makes again and again.
type route struct {
	from, to string
	amount   int64
}

// These would deadlock if each took its two locks one after the other.
var routes = []route{
	{"ann", "ben", 7}, {"ben", "ann", 3},
	{"ben", "cy", 5}, {"cy", "ben", 2},
	{"cy", "ann", 6}, {"ann", "cy", 4},
}

const repeats = 20

func main() {
	var opts struct {
		URL string `default:"http://127.0.0.1:8080" help:"A running zklock."`
	}
	command := kong.Parse(&opts, kong.Name("transfers"), kong.Description("Transfers between accounts in a PostgreSQL of its own."))
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := rig.Run(ctx, opts.URL, schema, func(r *rig.Rig, db *pgx.Conn) error { return show(ctx, opts.URL, r, db) })
	stop()
	command.FatalIfErrorf(err)
}

func show(ctx context.Context, url string, r *rig.Rig, db *pgx.Conn) error {
	locks, err := client.New(client.Config{URLs: []string{url}})
	if err != nil {
		return err
	}
	defer locks.Close()
	before, err := printBalances(ctx, db, "before")
	if err != nil {
		return err
	}

	fmt.Printf("%d tellers make %d transfers each, both ways between every two accounts\n", len(routes), repeats)
	tellers, working := errgroup.WithContext(ctx)
	for _, route := range routes {
		tellers.Go(func() error { return serve(working, locks, r, route) })
	}
	if err := tellers.Wait(); err != nil {
		return err
	}

	after, err := printBalances(ctx, db, "after")
	if err == nil && after != before {
		return fmt.Errorf("the total has changed from %d to %d", before, after)
	}
	return err
}

func serve(ctx context.Context, locks *client.Client, r *rig.Rig, route route) error {
	ctx, cancel := context.WithTimeout(ctx, rig.Patience)
	defer cancel()
	db, err := rig.Connect(ctx, r.Database)
	if err != nil {
		return err
	}
	defer db.Close(ctx)
	t := teller{locks, r.Prefix + "/", db}
	for range repeats {
		if err := t.transfer(ctx, route.from, route.to, route.amount); err != nil {
			return fmt.Errorf("transfer from %s to %s: %w", route.from, route.to, err)
		}
	}
	return nil
}

func printBalances(ctx context.Context, db *pgx.Conn, label string) (total int64, err error) {
	var balances string
	err = db.QueryRow(ctx,
		`SELECT string_agg(id || ' ' || balance, ', ' ORDER BY id), sum(balance) FROM accounts`).Scan(&balances, &total)
	if err == nil {
		fmt.Printf("%s: %s; total %d\n", label, balances, total)
	}
	return total, err
}
