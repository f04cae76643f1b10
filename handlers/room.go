package handlers

import (
	"time"

	"example.com/zklock/internal/lock"
)

// Room says what a replica's connections still have room for. Waits are refused
// first, and then grants and reads. Renewals and releases never ask.
type Room interface {
	ForWait() bool
	ForGrant() bool
	// ForIdle reports whether a caller that was turned away may keep its connection.
	ForIdle() bool
}

type unlimited struct{}

func (unlimited) ForWait() bool  { return true }
func (unlimited) ForGrant() bool { return true }
func (unlimited) ForIdle() bool  { return true }

var errNoRoom = lock.Errorf(lock.Overloaded,
	"this replica keeps its last connections for renewals and releases, and did nothing; "+
		"try another replica or later, or raise --max-waiters, --max-connections and its open-file limit")

// admit is for an acquisition or a read, which may wait for so long.
func (a *api) admit(wait time.Duration) error {
	if wait > 0 && !a.room.ForWait() || !a.room.ForGrant() {
		return errNoRoom
	}
	return nil
}
