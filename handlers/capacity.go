package handlers

import (
	"time"

	"example.com/zklock/internal/lock"
)

// Capacity says which requests a replica still has connections for. As it fills up,
// it refuses waits first, and then grants and reads. Renewals and releases are
// always admitted.
type Capacity interface {
	AdmitsWait() bool
	AdmitsGrant() bool
	// AdmitsIdle reports whether a caller that was turned away may keep its connection.
	AdmitsIdle() bool
}

type unlimited struct{}

func (unlimited) AdmitsWait() bool  { return true }
func (unlimited) AdmitsGrant() bool { return true }
func (unlimited) AdmitsIdle() bool  { return true }

var errNoCapacity = lock.Errorf(lock.Overloaded,
	"this replica keeps its last connections for renewals and releases, and did nothing; "+
		"try another replica or later, or raise --max-waiters, --max-connections and its open-file limit")

// admit refuses an acquisition or a read if there is no capacity for it and its wait.
func (a *api) admit(wait time.Duration) error {
	if wait > 0 && !a.capacity.AdmitsWait() {
		return errNoCapacity
	}
	if !a.capacity.AdmitsGrant() {
		return errNoCapacity
	}
	return nil
}
