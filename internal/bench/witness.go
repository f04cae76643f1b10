package bench

import (
	"strconv"
	"sync"
	"time"
)

// The breaches of exclusion that a witness can see. A semaphore with too many
// holders shows as one of the first two, since it has only so many slots.
const (
	BreachBadSlot    = "bad_slot"    // a slot is missing, or not below the limit
	BreachHeldTwice  = "held_twice"  // a slot or an account was granted while another client had it
	BreachTokenOrder = "token_order" // a slot's or an account's token did not rise
)

// witness counts breaches of exclusion among the clients of one run. A client
// has its grant from the arrival of the answer until it is about to send the
// release, or until its deadline. The service must hold it for all that time,
// so a slow network or machine cannot make a breach appear.
type witness struct {
	mu       sync.Mutex
	latest   map[string]use // by slot or account, of which a run has a fixed number
	breaches map[string]int64
}

// use is a grant of one slot or account.
type use struct {
	token int64
	until time.Time // zero once its client has left
}

func newWitness() *witness {
	return &witness{latest: map[string]use{}, breaches: map[string]int64{}}
}

// resources lists what a lease has to itself.
func resources(lease Lease) []string {
	if lease.MaxHolders > 0 {
		return []string{strconv.Itoa(lease.Slot)}
	}
	return []string{lease.Name, lease.Also}
}

// enter records a grant whose answer has arrived.
func (w *witness) enter(h heldLease, now time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if h.MaxHolders > 0 && (h.Slot < 0 || h.Slot >= h.MaxHolders) {
		w.breaches[BreachBadSlot]++
		return
	}
	if now.After(h.deadline) {
		return // The answer came so late that others may rightly have followed.
	}
	for _, resource := range resources(h.Lease) {
		latest := w.latest[resource]
		switch {
		case now.Before(latest.until):
			w.breaches[BreachHeldTwice]++
		case h.Token <= latest.token:
			w.breaches[BreachTokenOrder]++
		}
		w.latest[resource] = use{token: h.Token, until: h.deadline}
	}
}

// leave must be called before the release is sent.
func (w *witness) leave(h heldLease) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, resource := range resources(h.Lease) {
		if w.latest[resource].token == h.Token {
			w.latest[resource] = use{token: h.Token}
		}
	}
}
