package locktest

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"example.com/zklock/internal/lock"
)

// maxHolds is how many recorded holds of a name are remembered.
const maxHolds = 1000

// store is a handlers.Store in memory. It has no goroutine: every call first ends what
// has run out, and a call that waits wakes when the next thing does.
type store struct {
	skipped atomic.Int64 // a time.Duration

	mu      sync.Mutex
	token   lock.Token // the latest
	places  int64      // in any queue, so far
	holders []*holder  // by token
	waiters []*waiter  // in the order of their turns
	history map[lock.Name][]*lock.Hold
	blocks  map[lock.Name]*lock.Hold
	changed chan struct{} // closed and replaced by every change
}

type holder struct {
	lock.Holder
	names    []lock.Name
	record   *lock.Hold // nil without History, and once it is finished
	occupies bool       // It never expires.
	// renewedUntil is when its client stops renewing it. It is zero if none does.
	renewedUntil time.Time
}

func newStore() *store {
	return &store{history: map[lock.Name][]*lock.Hold{}, blocks: map[lock.Name]*lock.Hold{}, changed: make(chan struct{})}
}

func (s *store) now() time.Time { return time.Now().Add(time.Duration(s.skipped.Load())) }

// enter begins a call, and the result ends it.
func (s *store) enter() (leave func()) {
	s.mu.Lock()
	s.settle()
	return func() {
		s.settle()
		s.mu.Unlock()
	}
}

// settle ends the leases and places that have run out, and gives waiters their turns.
func (s *store) settle() {
	now := s.now()
	for _, h := range slices.Clone(s.holders) {
		if !h.occupies && !now.Before(h.ExpiresAt()) {
			s.end(h, lock.Expired, lock.Act{At: h.ExpiresAt()})
		}
	}
	for _, w := range slices.Clone(s.waiters) {
		if w.hasLapsed() {
			s.removeWaiter(w)
		} else if w.isWaiting() && !s.tryGrant(w) && !now.Before(w.until) {
			w.refusal = s.refuse(w)
			s.notify()
		}
	}
}

// untilNextEnd is the time, up to limit, until a wait ends or a lease that nobody renews does.
func (s *store) untilNextEnd(limit time.Duration) time.Duration {
	now := s.now()
	for _, h := range s.holders {
		if h.renewedUntil.After(now) {
			limit = min(limit, h.renewedUntil.Sub(now))
		} else if !h.occupies {
			limit = min(limit, h.ExpiresAt().Sub(now))
		}
	}
	for _, w := range s.waiters {
		if w.isWaiting() {
			limit = min(limit, w.until.Sub(now))
		}
	}
	return max(0, limit)
}

func (s *store) notify() {
	close(s.changed)
	s.changed = make(chan struct{})
}

// end removes a holder, and records how it ended.
func (s *store) end(h *holder, end lock.End, act lock.Act) {
	s.holders = slices.DeleteFunc(s.holders, func(other *holder) bool { return other == h })
	s.closeRecord(h, end, act)
	s.notify()
}

func (s *store) closeRecord(h *holder, end lock.End, act lock.Act) {
	if h.record == nil {
		return
	}
	h.record.End = end
	h.record.Ended = act
	if h.BlockOn.Covers(end) {
		for _, name := range h.names {
			s.blocks[name] = h.record
		}
	}
	h.record = nil
}

func (s *store) holdersOf(name lock.Name) []*holder {
	return slices.DeleteFunc(slices.Clone(s.holders), func(h *holder) bool { return !slices.Contains(h.names, name) })
}

func (s *store) occupy(name lock.Name, owner string) (lock.Token, error) {
	defer s.enter()()
	w := &waiter{Request: lock.Request{Name: name, Claim: lock.Claim{Mode: lock.Exclusive, TTL: lock.MaxTTL, Owner: owner}}}
	if !s.tryGrant(w) {
		return 0, s.refuse(w)
	}
	s.holders[len(s.holders)-1].occupies = true
	return w.granted.Token, nil
}

// endHolders ends those of a name that match, and reports whether there were any.
func (s *store) endHolders(name lock.Name, end lock.End, matches func(*holder) bool) (found bool) {
	defer s.enter()()
	for _, h := range s.holdersOf(name) {
		if matches(h) {
			s.end(h, end, lock.Act{At: s.now()})
			found = true
		}
	}
	return found
}

// advance moves the clock from one end to the next, and with it the leases that their
// clients would have renewed.
func (s *store) advance(d time.Duration) {
	defer s.enter()()
	for d > 0 {
		step := s.untilNextEnd(d)
		for _, h := range s.holders {
			if h.renewedUntil.After(s.now()) {
				h.RenewedAt = h.RenewedAt.Add(step)
			}
		}
		s.skipped.Add(int64(step))
		d -= step
		s.settle()
	}
	s.notify()
}
