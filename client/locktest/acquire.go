package locktest

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"example.com/zklock/client/internal/double"
	"example.com/zklock/internal/lock"
)

// waiter is a request, and its place in the queues of all its names.
type waiter struct {
	lock.Request
	serial   int64
	since    time.Time
	until    time.Time     // the end of its acquisition's wait, by the store's clock
	renewFor time.Duration // how long its client will renew the lease
	granted  *lock.Lease
	refusal  error // why it had not been granted at until
	// keptUntil is set when the request has ended. It is by the real clock, since
	// the client's next request comes at once, however far the store's has jumped.
	keptUntil time.Time
}

func (w *waiter) isWaiting() bool {
	return w.granted == nil && w.refusal == nil && w.keptUntil.IsZero()
}

func (w *waiter) hasLapsed() bool { return !w.keptUntil.IsZero() && time.Now().After(w.keptUntil) }

// choices has the sets of names, any one of which would do.
func (w *waiter) choices() [][]lock.Name {
	if w.Names != nil {
		return [][]lock.Name{w.Names}
	}
	return slices.Collect(slices.Chunk(w.names(), 1))
}

func (w *waiter) names() []lock.Name {
	if w.Names != nil {
		return w.Names
	}
	return slices.Concat([]lock.Name{w.Name}, w.Or)
}

func termsOf(c lock.Claim) lock.Terms { return lock.Terms{Mode: c.Mode, Limit: c.MaxHolders} }

func (s *store) Acquire(ctx context.Context, req lock.Request) (lock.Lease, error) {
	defer s.enter()()
	w := &waiter{Request: req, since: s.now(), until: s.now().Add(double.WaitLeft(ctx))}
	if maxHold, renewed := double.Renewal(ctx); renewed {
		w.renewFor = cmp.Or(maxHold, math.MaxInt64)
	}
	s.join(w)
	s.settle()
	sliceEnds := req.Arrived.Add(req.Wait)
	for w.isWaiting() && time.Now().Before(sliceEnds) && ctx.Err() == nil {
		s.awaitChange(ctx, time.Until(sliceEnds))
	}
	if w.granted != nil {
		return *w.granted, nil
	}
	refusal := cmp.Or(w.refusal, s.refuse(w))
	w.keptUntil = time.Now().Add(req.KeepPlace)
	if req.KeepPlace == 0 {
		s.removeWaiter(w)
	}
	return lock.Lease{}, refusal
}

// join gives a request the place that was kept for its key, or else a new one.
func (s *store) join(w *waiter) {
	if i := slices.IndexFunc(s.waiters, func(other *waiter) bool { return w.Key != "" && other.Key == w.Key }); i >= 0 {
		w.serial = s.waiters[i].serial
		w.since = s.waiters[i].since
		w.refusal = s.waiters[i].refusal
		s.waiters[i] = w
		return
	}
	s.places++
	w.serial = s.places
	s.waiters = append(s.waiters, w)
	slices.SortStableFunc(s.waiters, func(a, b *waiter) int { return b.Priority - a.Priority })
	s.notify()
}

func (s *store) removeWaiter(w *waiter) {
	s.waiters = slices.DeleteFunc(s.waiters, func(other *waiter) bool { return other == w })
	s.notify()
}

// awaitChange lets go of the store until something may have changed, for limit at most.
func (s *store) awaitChange(ctx context.Context, limit time.Duration) {
	limit = s.untilNextEnd(limit)
	changed := s.changed
	s.mu.Unlock()
	select {
	case <-changed:
	case <-ctx.Done():
	case <-time.After(limit):
	}
	s.mu.Lock()
	s.settle()
}

// hasRoom reports whether the holders of a name, and the waiters ahead, let w in.
func (s *store) hasRoom(name lock.Name, w *waiter) bool {
	var others []lock.Terms
	for _, h := range s.holdersOf(name) {
		others = append(others, termsOf(h.Claim))
	}
	for _, ahead := range s.waiters {
		if ahead == w {
			break
		}
		if ahead.refusal == nil && slices.Contains(ahead.names(), name) {
			others = append(others, termsOf(ahead.Claim))
		}
	}
	own := termsOf(w.Claim)
	crowd := lock.Crowd{}.With(own)
	for _, other := range others {
		crowd = crowd.With(other)
	}
	return s.blocks[name] == nil && crowd.Fits() && !slices.ContainsFunc(others, own.Conflicts)
}

func (s *store) tryGrant(w *waiter) (granted bool) {
	for _, names := range w.choices() {
		if !slices.ContainsFunc(names, func(name lock.Name) bool { return !s.hasRoom(name, w) }) {
			s.grant(w, names)
			return true
		}
	}
	return false
}

func (s *store) grant(w *waiter, names []lock.Name) {
	name := names[0]
	if w.Names != nil {
		name = w.Name
	}
	s.token++
	now := s.now()
	h := &holder{Holder: lock.Holder{Token: s.token, Claim: w.Claim, AcquiredAt: now, RenewedAt: now}, names: names}
	if w.renewFor > 0 {
		h.renewedUntil = now.Add(w.renewFor)
	}
	for h.MaxHolders > 0 && slices.ContainsFunc(s.holdersOf(name), func(other *holder) bool { return other.MaxHolders > 0 && other.Slot == h.Slot }) {
		h.Slot++
	}
	w.granted = &lock.Lease{Name: name, Holder: h.Holder, Waited: time.Since(w.Arrived)}
	if holds := s.history[name]; h.History && h.Mode == lock.Exclusive && len(holds) > 0 {
		w.granted.Previous = new(*holds[len(holds)-1])
	}
	if h.History {
		h.record = &lock.Hold{Token: h.Token, Mode: h.Mode, Owner: h.Owner, Reason: h.Metadata["reason"], BlockOn: h.BlockOn, AcquiredAt: now}
		for _, name := range names {
			holds := append(s.history[name], h.record)
			s.history[name] = holds[max(0, len(holds)-maxHolds):]
		}
	}
	s.holders = append(s.holders, h)
	s.removeWaiter(w)
}

// refuse names the locks that are in a request's way.
func (s *store) refuse(w *waiter) error {
	var inTheWay []lock.State
	blocked := 0
	for _, name := range w.names() {
		if !s.hasRoom(name, w) {
			inTheWay = append(inTheWay, s.state(name))
		}
		if s.blocks[name] != nil {
			blocked++
		}
	}
	refusal := lock.Errorf(lock.Held, "%q is held, or others are waiting for it", w.Name)
	if blocked >= len(w.choices()) {
		refusal = lock.Errorf(lock.Blocked, "%q is blocked until somebody clears it", w.Name)
	}
	refusal.Held = inTheWay
	return refusal
}
