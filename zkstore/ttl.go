package zkstore

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"example.com/zklock/internal/lock"
	"example.com/zklock/zkstore/internal/session"
)

// ttlRange remembers the ensemble's limits on session timeouts. It only
// improves a message and spares a step: each lease is checked by its own handshake.
type ttlRange struct {
	mu       sync.Mutex
	min, max time.Duration // 0 if unknown

	shortest, longest time.Duration // of the TTLs that it has accepted
}

func (r *ttlRange) prove(ttl time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.shortest, r.longest = min(cmp.Or(r.shortest, ttl), ttl), max(r.longest, ttl)
}

func (r *ttlRange) proven(ttl time.Duration) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.shortest <= ttl && ttl <= r.longest
}

// refuseTTL explains a TTL that the ensemble would silently change.
func (s *Store) refuseTTL(ctx context.Context, clamped *session.ClampedError) error {
	r := &s.ttlRange
	r.mu.Lock()
	lowest, highest := r.min, r.max
	r.mu.Unlock()

	cure := "raise maxSessionTimeout"
	other, extreme := &lowest, lock.MinTTL
	if clamped.Given > clamped.Asked {
		lowest, cure = clamped.Given, "lower minSessionTimeout"
		other, extreme = &highest, lock.MaxTTL
	} else {
		highest = clamped.Given
	}
	if *other == 0 {
		var err error
		if *other, err = s.leases.Negotiate(ctx, extreme); err != nil {
			return fmt.Errorf("%s, and then: %w", clamped.Error(), err)
		}
	}

	r.mu.Lock()
	r.min, r.max = lowest, highest
	r.mu.Unlock()
	return lock.Errorf(lock.TTLOutOfRange,
		"ttl_seconds is %g, and this ZooKeeper ensemble allows %g to %g; choose a TTL in that range, or %s in zoo.cfg",
		clamped.Asked.Seconds(), lowest.Seconds(), highest.Seconds(), cure)
}
