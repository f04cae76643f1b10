"""Adds a charge to an invoice in SQLite, fenced by the token in ZKLOCK_TOKEN.

Usage: charge.py AMOUNT [--freeze]

The invoice is in invoice.db, in the current directory. With --freeze, the
process stops itself between its read and its write, until it is continued.
"""

import argparse
import os
import signal
import sqlite3
import sys

SCHEMA = """
CREATE TABLE IF NOT EXISTS invoices (id INTEGER PRIMARY KEY, total INTEGER, token INTEGER);
INSERT OR IGNORE INTO invoices VALUES (42, 0, 0);
"""

# The read stores the token, which shuts out every earlier holder from then on.
READ = "UPDATE invoices SET token = :token WHERE id = 42 AND token <= :token RETURNING total"
WRITE = "UPDATE invoices SET total = :total WHERE id = 42 AND token <= :token"


def charge(token: int, amount: int, freeze: bool) -> bool:
    """Return whether the database accepted the charge."""
    db = sqlite3.connect("invoice.db", isolation_level=None)
    db.executescript(SCHEMA)

    rows = db.execute(READ, {"token": token}).fetchall()
    if not rows:
        return False
    total = rows[0][0]
    print(f"token {token} reads a total of {total}", flush=True)

    if freeze:
        os.kill(os.getpid(), signal.SIGSTOP)

    if db.execute(WRITE, {"token": token, "total": total + amount}).rowcount == 0:
        return False
    print(f"token {token} writes a total of {total + amount}")
    return True


def main() -> None:
    parser = argparse.ArgumentParser(description="Add a charge to the invoice.")
    parser.add_argument("amount", type=int)
    parser.add_argument("--freeze", action="store_true", help="stop before the write")
    args = parser.parse_args()

    token = os.environ.get("ZKLOCK_TOKEN", "")
    if not token.isdecimal():
        parser.error("ZKLOCK_TOKEN holds no token; take the lock first")
    if not charge(int(token), args.amount, args.freeze):
        sys.exit(f"token {token} is refused: the invoice has seen a higher one")


if __name__ == "__main__":
    main()
