package zkstore

import (
	"context"

	"example.com/zklock/internal/lock"
)

var errDraining = lock.Errorf(lock.Unavailable, "this replica is stopping, and takes no waits; repeat the request on another")

// Drain ends every wait, now and from now on. Other requests are still served.
func (s *Store) Drain() { s.drain() }

// untilDrained also ends at Drain, with errDraining as its cause.
func (s *Store) untilDrained(parent context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(parent)
	if s.open.Err() != nil {
		cancel(errDraining)
	}
	stop := context.AfterFunc(s.open, func() { cancel(errDraining) })
	return ctx, func() {
		stop()
		cancel(nil)
	}
}
