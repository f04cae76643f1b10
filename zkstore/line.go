package zkstore

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"example.com/zklock/internal/lock"
	"example.com/zklock/zkstore/internal/batch"
	"example.com/zklock/zkstore/internal/wire"
)

// listingGap, for each place in a queue, must pass between two listings of it.
// A listing's cost grows with the queue, and this keeps its share of the time
// constant. Only newcomers wait for it, and they are at the back.
const listingGap = 50 * time.Microsecond

// line is what this replica's waiters on one lock know of its queue: a listing,
// less the places since found gone. For a waiter that is in it, it has every
// place ahead that still exists, so a hand-over needs no new listing.
type line struct {
	dir      string
	users    int // guarded by lines.mu
	listings batch.Group[struct{}, struct{}]

	mu       sync.Mutex
	nodes    []node // in arrival order; holds is also set once the waiter node is gone
	listedAt time.Time
	lastSeq  int64 // the highest that our own waiters were given
}

// lines has a line for each lock that has a waiter on this replica.
type lines struct {
	mu    sync.Mutex
	byDir map[string]*line
}

func (ls *lines) enter(dir string) *line {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	l := ls.byDir[dir]
	if l == nil {
		l = &line{dir: dir}
		ls.byDir[dir] = l
	}
	l.users++
	return l
}

func (ls *lines) exit(l *line) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if l.users--; l.users == 0 {
		delete(ls.byDir, l.dir)
	}
}

// find returns nil if nobody waits here for that lock.
func (ls *lines) find(dir string) *line {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	return ls.byDir[dir]
}

// relist brings a line up to a listing that begins after the call.
func (s *Store) relist(ctx context.Context, l *line) error {
	_, err := l.listings.Do(ctx, struct{}{}, func() (struct{}, error) {
		l.mu.Lock()
		due := l.listedAt.Add(time.Duration(len(l.nodes)) * listingGap)
		l.mu.Unlock()
		time.Sleep(time.Until(due))

		ctx, cancel := s.step()
		defer cancel()
		nodes, _, err := listNodes(ctx, s.conn, l.dir)
		if err != nil && !errors.Is(err, wire.ErrNoNode) {
			return struct{}{}, err
		}
		l.mu.Lock()
		defer l.mu.Unlock()
		l.nodes, l.listedAt = nodes, time.Now()
		return struct{}{}, nil
	})
	return err
}

// index compares ids too: a container that is made again reuses numbers. l.mu is held.
func (l *line) index(n node) (int, bool) {
	i, found := slices.BinarySearchFunc(l.nodes, n.seq, func(n node, seq int64) int { return cmp.Compare(n.seq, seq) })
	return i, found && l.nodes[i].id == n.id
}

// blocker returns the place that me must wait for, or nil if it may be granted.
// Nothing is known unless listed is true.
func (l *line) blocker(me node) (blocker *node, listed bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	at, listed := l.index(me)
	if !listed {
		return nil, false
	}
	if i := lock.Blocker(me.Place, at, func(i int) lock.Place { return l.nodes[i].Place }); i >= 0 {
		return new(l.nodes[i]), true
	}
	return nil, true
}

// deleted records that a node is gone. A waiter's place may live on as a holder
// with the same id, so it stays until that is found gone too.
//
// That a waiter is gone must be learnt from a reply on the store's own session,
// not from a watch event or another session. Only a reply binds later reads, and
// a server that has yet to apply the grant would call the new holder gone too.
func (l *line) deleted(n node) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch i, found := l.index(n); {
	case !found:
	case !n.holds:
		l.nodes[i].holds = true
	case i == 0:
		l.nodes = l.nodes[1:]
	default:
		l.nodes = slices.Delete(l.nodes, i, i+1)
	}
}

// exists records that a node was seen. Nothing is ahead of an exclusive holder.
func (l *line) exists(n node) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if i, found := l.index(n); found && n.holds && n.Mode == lock.Exclusive {
		l.nodes = l.nodes[i:]
	}
}

// readsPerListing is how many nodes to find gone, one read each, before a
// listing would have been cheaper.
func (l *line) readsPerListing() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return 6 + len(l.nodes)/32
}

func (l *line) front() (node, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.nodes) == 0 {
		return node{}, false
	}
	return l.nodes[0], true
}

// frontHolder reads the holder at the head of a line, if there is one within reach.
func (s *Store) frontHolder(ctx context.Context, l *line) (holding, bool) {
	for range l.readsPerListing() {
		n, found := l.front()
		if !found {
			break
		}
		h, err := readHolding(ctx, s.conn, l.dir, n)
		if !errors.Is(err, wire.ErrNoNode) {
			return h, err == nil && n.holds
		}
		l.deleted(n)
	}
	return holding{}, false
}

// numbered records a sequence number, and reports whether there are more to be had.
func (l *line) numbered(seq int64) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lastSeq = max(l.lastSeq, seq)
	return l.lastSeq < seqLimit
}
