package harness

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// Wiretap stands between a replica and ZooKeeper, and interferes with chosen
// requests. Give the replica its Addrs in place of the servers'.
type Wiretap struct {
	relays   []*relay
	refusing atomic.Bool
	entrance gate         // shut while new connections are ignored
	oneWay   atomic.Int64 // a time.Duration

	mu      sync.Mutex
	armed   []*Trap
	tallies []*Tally
	links   map[*tappedLink]struct{}
}

// NewWiretap opens one address for each of the servers.
func NewWiretap(servers []string) (*Wiretap, error) {
	w := &Wiretap{links: map[*tappedLink]struct{}{}}
	for _, server := range servers {
		r, err := startRelay(func(ctx context.Context, client net.Conn) { w.carry(ctx, client, server) })
		if err != nil {
			w.Close()
			return nil, err
		}
		w.relays = append(w.relays, r)
	}
	return w, nil
}

// Addrs are the tapped addresses, in the order of the servers.
func (w *Wiretap) Addrs() []string {
	var addrs []string
	for _, r := range w.relays {
		addrs = append(addrs, loopback(r.port))
	}
	return addrs
}

// Close cuts every connection and accepts no more.
func (w *Wiretap) Close() {
	for _, r := range w.relays {
		r.close()
	}
}

// Cut breaks every connection that is open now.
func (w *Wiretap) Cut() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for link := range w.links {
		link.cut()
	}
}

// Connections is how many are open now.
func (w *Wiretap) Connections() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.links)
}

// RefuseNew hangs up on every new connection until AcceptNew. Those that are
// open keep working.
func (w *Wiretap) RefuseNew() { w.refusing.Store(true) }

// IgnoreNew is RefuseNew as a firewall does it: new connections get no answer.
func (w *Wiretap) IgnoreNew() { w.entrance.shut() }

// AcceptNew undoes RefuseNew and IgnoreNew.
func (w *Wiretap) AcceptNew() {
	w.refusing.Store(false)
	w.entrance.open()
}

// DropReply lets ZooKeeper carry out the next matching request, then cuts the
// connection in place of the reply.
func (w *Wiretap) DropReply(match Match) *Trap { return w.arm(match, dropReply) }

// HoldReply lets ZooKeeper carry out the next matching request, and keeps the
// reply, and all behind it, until Pass.
func (w *Wiretap) HoldReply(match Match) *Trap { return w.arm(match, holdReply) }

// HoldRequest keeps the next matching request, and all behind it, until Pass.
// It is then delivered even if the replica has hung up.
func (w *Wiretap) HoldRequest(match Match) *Trap { return w.arm(match, holdRequest) }

// Tally counts requests of one kind.
type Tally struct {
	match Match
	count atomic.Int64
}

// Tally counts the matching requests from now on.
func (w *Wiretap) Tally(match Match) *Tally {
	tally := &Tally{match: match}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.tallies = append(w.tallies, tally)
	return tally
}

// CountReads counts the reads from now on whose paths contain part. Unlike a server's count,
// that can leave out each census of the buckets.
func (w *Wiretap) CountReads(part string) *atomic.Int64 {
	var count atomic.Int64
	w.Tally(func(steps []Op) bool {
		for _, step := range steps {
			if strings.Contains(step.Path, part) && (step.Code == OpGetData || step.Code == OpGetChildren) {
				count.Add(1)
			}
		}
		return false
	})
	return &count
}

// Count is how many have crossed the link so far.
func (t *Tally) Count() int { return int(t.count.Load()) }

type interference int

const (
	dropReply interference = iota
	holdReply
	holdRequest
)

// Trap interferes with one request.
type Trap struct {
	match  Match
	does   interference
	sprung chan struct{}
	held   gate
	// settled is closed once ZooKeeper has answered a held request, or has hung up.
	settled chan struct{}
}

// Wait returns once the trap has dropped its frame or is holding it.
func (t *Trap) Wait(ctx context.Context) error {
	select {
	case <-t.sprung:
		return nil
	case <-ctx.Done():
		return fmt.Errorf("the wiretap caught no matching request: %w", ctx.Err())
	}
}

// Pass sends on what the trap holds.
func (t *Trap) Pass() { t.held.open() }

// Deliver is Pass for a held request. It returns once ZooKeeper has dealt with that,
// whether or not the replica still listens.
func (t *Trap) Deliver(ctx context.Context) error {
	t.Pass()
	select {
	case <-t.settled:
		return nil
	case <-ctx.Done():
		return fmt.Errorf("ZooKeeper has not answered the held request: %w", ctx.Err())
	}
}

// spring reports whether the frame may go on.
func (t *Trap) spring(ctx context.Context) bool {
	close(t.sprung)
	return t.does != dropReply && t.held.pass(ctx)
}

func (w *Wiretap) arm(match Match, does interference) *Trap {
	trap := &Trap{match: match, does: does, sprung: make(chan struct{}), settled: make(chan struct{})}
	trap.held.shut()
	w.mu.Lock()
	defer w.mu.Unlock()
	w.armed = append(w.armed, trap)
	return trap
}

// claim counts a request, and disarms and returns the first trap that matches, if any does.
func (w *Wiretap) claim(request []byte) *Trap {
	steps := requestSteps(request)
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, tally := range w.tallies {
		if tally.match(steps) {
			tally.count.Add(1)
		}
	}
	for i, trap := range w.armed {
		if trap.match(steps) {
			w.armed = slices.Delete(w.armed, i, i+1)
			return trap
		}
	}
	return nil
}
