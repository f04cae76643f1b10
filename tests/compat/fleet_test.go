package compat_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"time"

	"example.com/zklock/tests/harness"
)

// maxWork is well above a request's time. Holds that are over before a second grant
// can be answered would hide it.
const maxWork = 400 * time.Millisecond

// member is a replica in a fleet.
type member struct {
	*harness.Caller
	ofRelease bool
}

// fleet plays a load balancer and the callers behind it, and records their holds.
type fleet struct {
	stopping chan struct{} // Once it is closed, each caller finishes its hold and ends.

	mu       sync.Mutex
	members  []member
	holds    map[string][]hold // by the lock's name
	renewals map[string]int    // by the lock's name
}

func (f *fleet) stopped() bool {
	select {
	case <-f.stopping:
		return true
	default:
		return false
	}
}

func (f *fleet) replace(i int, m member) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.members[i] = m
}

// progress returns what has become of a lock so far.
func (f *fleet) progress(name string) (holds []hold, renewals int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.holds[name]), f.renewals[name]
}

// send tries any members until one gives a definite answer.
func (f *fleet) send(request harness.Request) (answer harness.Answer, by member, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), harness.Patience)
	defer cancel()
	answer, err = harness.Insist(ctx, func(ctx context.Context, r harness.Request) (harness.Answer, error) {
		f.mu.Lock()
		by = f.members[rand.IntN(len(f.members))]
		f.mu.Unlock()
		return by.Do(ctx, r)
	}, func() harness.Request { return request })
	return answer, by, err
}

// keep renews a lease, and has a rival try for it, until the fleet stops.
func (f *fleet) keep(grant harness.Answer) error {
	for !f.stopped() {
		renewal, _, err := f.send(grant.Renewal())
		if err != nil || renewal.Status != http.StatusOK {
			return errors.Join(err, fmt.Errorf("a lease was lost: %v", renewal))
		}
		rival, _, err := f.send(harness.Take(grant.Lease.Name))
		if err != nil || rival.Status != http.StatusConflict {
			return errors.Join(err, fmt.Errorf("a rival was not refused: %v", rival))
		}
		f.mu.Lock()
		f.renewals[grant.Lease.Name]++
		f.mu.Unlock()
		time.Sleep(rand.N(200 * time.Millisecond))
	}
	return nil
}

// contend queues for a lock and holds it, again and again, until the fleet stops.
func (f *fleet) contend(name string, claim harness.Claim) error {
	claim.TTL = 2 * time.Second
	claim.Wait = time.Second
	claim.KeepPlace = 2 * time.Second
	claim.Key = harness.NewKey()
	for !f.stopped() {
		grant, by, err := f.send(harness.Acquire(name, claim))
		if err == nil && grant.Status == http.StatusConflict {
			continue
		}
		if err != nil || grant.Status != http.StatusOK {
			return errors.Join(err, fmt.Errorf("a wait failed: %v", grant))
		}
		until, err := f.use(grant)
		if err != nil {
			return err
		}
		f.mu.Lock()
		for _, held := range append([]string{name}, claim.Also...) {
			f.holds[held] = append(f.holds[held], hold{grant.Lease.Holder, by.ofRelease, grant.Answered, until})
		}
		f.mu.Unlock()
		claim.Key = harness.NewKey()
	}
	return nil
}

// use holds a lock for a moment, and returns when its holder ceased to rely on it.
func (f *fleet) use(grant harness.Answer) (until time.Time, err error) {
	until = grant.Deadline()
	// send allows a 410 only after the deadline, which a slow machine may let pass.
	send := func(request harness.Request) (harness.Answer, error) {
		answer, _, err := f.send(request)
		expired := answer.Status == http.StatusGone && !answer.Answered.Before(until)
		if err == nil && answer.Status >= http.StatusBadRequest && !expired {
			err = fmt.Errorf("a lease was lost before its deadline: %v\nthe grant: %v", answer, grant)
		}
		return answer, err
	}

	if rand.IntN(2) == 0 {
		renewal, err := send(grant.Renewal())
		if err != nil {
			return until, err
		}
		if renewal.Status == http.StatusOK {
			until = renewal.Deadline()
		}
	}
	if rand.IntN(50) == 0 {
		return until, nil // This holder crashes, and its lease has to expire.
	}
	time.Sleep(rand.N(maxWork))
	finished := time.Now()
	_, err = send(grant.Release().With("Idempotency-Key", harness.NewKey()))
	if finished.Before(until) {
		until = finished
	}
	return until, err
}
