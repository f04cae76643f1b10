//go:build unix

package main

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"
)

// errFenced means that a later holder of the lock has been at the row.
var errFenced = errors.New("the invoice has seen a higher token")

// schema makes invoices 1 to 100, all empty.
const schema = `
	CREATE TABLE invoices (
		id    integer PRIMARY KEY,
		total bigint NOT NULL DEFAULT 0,
		token bigint NOT NULL DEFAULT 0
	);
	INSERT INTO invoices (id) SELECT generate_series(1, 100)`

// ledger is the invoices table.
type ledger struct{ conn *pgx.Conn }

// readFenced stores the token as it reads. Were it stored only with the write,
// an earlier holder could still write between this holder's read and write.
func (l *ledger) readFenced(ctx context.Context, id int, token int64) (total int64, err error) {
	err = l.conn.QueryRow(ctx,
		`UPDATE invoices SET token = $2 WHERE id = $1 AND token <= $2 RETURNING total`, id, token).Scan(&total)
	if errors.Is(err, pgx.ErrNoRows) {
		return 0, errFenced
	}
	return total, err
}

// writeFenced changes the total unless a later holder has read it.
func (l *ledger) writeFenced(ctx context.Context, id int, token, total int64) error {
	result, err := l.conn.Exec(ctx, `UPDATE invoices SET total = $3 WHERE id = $1 AND token <= $2`, id, token, total)
	if err == nil && result.RowsAffected() == 0 {
		return errFenced
	}
	return err
}

func (l *ledger) read(ctx context.Context, id int) (total int64, err error) {
	err = l.conn.QueryRow(ctx, `SELECT total FROM invoices WHERE id = $1`, id).Scan(&total)
	return total, err
}

// writeUnfenced trusts the lock alone, which is the mistake on show.
func (l *ledger) writeUnfenced(ctx context.Context, id int, total int64) error {
	_, err := l.conn.Exec(ctx, `UPDATE invoices SET total = $2 WHERE id = $1`, id, total)
	return err
}
