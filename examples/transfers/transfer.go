//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"example.com/zklock/client"
)

const schema = `
	CREATE TABLE accounts (
		id      text PRIMARY KEY,
		balance bigint NOT NULL,
		token   bigint NOT NULL DEFAULT 0
	);
	INSERT INTO accounts (id, balance) VALUES ('ann', 1000), ('ben', 1000), ('cy', 1000)`

// errFenced means that a later holder has been at an account. No money has moved.
var errFenced = errors.New("the account has seen a higher token")

// teller moves money, one transfer at a time.
type teller struct {
	locks  *client.Client
	prefix string // of the accounts' lock names
	db     *pgx.Conn
}

// transfer locks both accounts in one grant. Their order does not matter: a
// transfer the other way waits for both, and holds neither meanwhile.
func (t teller) transfer(ctx context.Context, from, to string, amount int64) error {
	lock, err := t.locks.Acquire(ctx, t.prefix+from, client.Options{Also: []string{t.prefix + to}, Wait: client.Forever})
	if err != nil {
		return err
	}
	// The database says whether the money has moved, whatever became of the lease.
	defer func() { _ = lock.Release(context.WithoutCancel(ctx)) }()
	token := lock.Token() // The one token fences both accounts.

	source, err := t.read(ctx, from, token)
	if err != nil {
		return err
	}
	target, err := t.read(ctx, to, token)
	if err != nil {
		return err
	}
	// This check stands for work that SQL cannot do, such as asking a fraud service.
	if from == to || amount <= 0 || amount > source {
		return fmt.Errorf("%s, who has %d, cannot pay %d to %s", from, source, amount, to)
	}
	return pgx.BeginFunc(ctx, t.db, func(tx pgx.Tx) error {
		if err := write(ctx, tx, from, token, source-amount); err != nil {
			return err
		}
		return write(ctx, tx, to, token, target+amount)
	})
}

// read stores the token as it reads, which shuts out every earlier holder.
func (t teller) read(ctx context.Context, id string, token int64) (balance int64, err error) {
	err = t.db.QueryRow(ctx,
		`UPDATE accounts SET token = $2 WHERE id = $1 AND token <= $2 RETURNING balance`, id, token).Scan(&balance)
	if errors.Is(err, pgx.ErrNoRows) {
		return 0, errFenced
	}
	return balance, err
}

// write sets a balance, unless a later holder has read it.
func write(ctx context.Context, tx pgx.Tx, id string, token, balance int64) error {
	result, err := tx.Exec(ctx, `UPDATE accounts SET balance = $3 WHERE id = $1 AND token <= $2`, id, token, balance)
	if err == nil && result.RowsAffected() == 0 {
		return errFenced
	}
	return err
}
