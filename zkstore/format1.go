package zkstore

import (
	"context"
	"errors"
	"time"

	"example.com/zklock/internal/clock"
	"example.com/zklock/internal/lock"
	"example.com/zklock/zkstore/internal/commit"
	"example.com/zklock/zkstore/internal/layout"
	"example.com/zklock/zkstore/internal/lease"
	"example.com/zklock/zkstore/internal/wire"
	"example.com/zklock/zkstore/internal/zkconn"
)

// extendInPlace renews a holder of format 1, which has a session to itself. Its node
// must never be replaced: a waiter on a replica of format 1 would take the deletion
// for a release.
//
// Attaching restarts the session's timeout at the leader. The write then shows that
// this leader had not been deposed.
func (s *Store) extendInPlace(ctx context.Context, h layout.Holding) (lock.Holder, commit.Outcome) {
	start := clock.Now()
	session := wire.Welcome{ID: h.Stat.EphemeralOwner, Password: h.Record.Password, Timeout: h.TTL}
	err := s.leases.With(ctx, session, func(conn lease.Conn) error {
		if given, _ := conn.Handshake(); given.Timeout != h.TTL {
			// That has changed the lease's length. Another server may restore it.
			return &lease.ClampedError{TTL: h.TTL, Given: given.Timeout}
		}
		_, err := conn.Write(ctx, []wire.Op{wire.SetData(h.Path(), h.Data, wire.AnyVersion)})
		return err
	})
	switch {
	case err == nil:
		h.RenewedAt = time.Now()
		return h.Holder, commit.Outcome{Status: commit.Applied, Lease: commit.Lease{Start: start}}
	case errors.Is(err, wire.ErrNoNode) || errors.Is(err, zkconn.ErrRefused):
		return h.Holder, commit.Outcome{Status: commit.Rejected, Err: err}
	}
	return h.Holder, commit.Outcome{Status: commit.Unknown, Err: err}
}
