package queue

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"example.com/zklock/internal/lock"
	"example.com/zklock/zkstore/internal/commit"
	"example.com/zklock/zkstore/internal/layout"
	"example.com/zklock/zkstore/internal/wire"
)

const (
	// maxJoins is the most nodes to create in one transaction.
	maxJoins = 64
	// maxAttempts bounds the places with one key, which a grant deletes together.
	maxAttempts = 256
	// listingGap must pass between two listings of a lock, for each of its nodes.
	// That keeps their share of the time constant. Only newcomers wait for it.
	listingGap = 50 * time.Microsecond
	// OrderLimit is where a queue stops taking newcomers. ZooKeeper's counter turns
	// negative at 2³¹, and starts again only in a new container.
	OrderLimit = 1<<31 - 1<<24
)

// createNodes gives the arriving waiters their nodes.
func (l *line) createNodes(ctx context.Context) error {
	for group := l.nextArrivals(); len(group) > 0; group = l.nextArrivals() {
		var steps []wire.Op
		if !l.hasQueue {
			steps = append(steps, wire.Create(l.dir.Queue(), nil, wire.Container))
		}
		for _, w := range group {
			steps = append(steps, wire.Create(l.dir.Waiter(w.node.Name), w.data, wire.EphemeralSequential))
		}
		outcome := group[0].reservation.session.Submit(commit.Txn{Steps: steps, Key: l.dir.Queue()}).Wait(ctx)
		var refusal error
		switch {
		case outcome.Status == commit.Applied || outcome.Status == commit.Unknown:
			l.hasQueue, l.viewIsStale = true, true
			for _, w := range group {
				w.state, w.mayExist = unlisted, true
			}
		case errors.Is(outcome.Err, wire.ErrNodeExists):
			l.hasQueue = true
		case errors.Is(outcome.Err, wire.ErrNoNode) && l.hasQueue:
			l.hasQueue = false
		case errors.Is(outcome.Err, wire.ErrNoNode):
			refusal = ErrLookAgain // the lock has no container, so it is free
		case commit.Final(outcome.Err):
			refusal = outcome.Err
		default:
			return outcome.Err
		}
		if refusal != nil {
			for _, w := range group {
				w.call(call{err: refusal})
			}
		}
	}
	return nil
}

// nextArrivals returns the earliest arrivals, as far as they share a session.
func (l *line) nextArrivals() (group []*Waiter) {
	for _, w := range l.waiters {
		if w.state != arriving {
			continue
		}
		if len(group) == maxJoins || len(group) > 0 && w.reservation.session != group[0].reservation.session {
			break
		}
		group = append(group, w)
	}
	return group
}

// deleteNodes removes the waiters that no request owns any more. That also defeats
// a grant in flight, which has to delete the same node.
func (l *line) deleteNodes(ctx context.Context) error {
	err := l.findUnlisted(ctx)
	pending := map[*Waiter]*commit.Pending{}
	for _, w := range l.waiters {
		switch {
		case !w.leaving || w.state == gone:
		case !w.mayExist:
			l.drop(w)
		case w.listed:
			path := l.dir.Waiter(w.node.Name)
			pending[w] = w.reservation.session.Submit(commit.Txn{Steps: []wire.Op{wire.Delete(path, wire.AnyVersion)}, Key: path})
		}
	}
	for w, p := range pending {
		// With the tree deleted, the node is too.
		if failure := p.Wait(ctx).Err; failure == nil || errors.Is(failure, wire.ErrNoNode) || errors.Is(failure, commit.ErrNoTree) {
			l.drop(w)
		} else {
			err = failure
		}
	}
	return err
}

// findUnlisted learns the names of the nodes of waiters that leave before they have
// been listed. It uses a session that owns waiters, since the Tree may be out of reach.
func (l *line) findUnlisted(ctx context.Context) error {
	sought := map[string]*Waiter{}
	var session Session
	for _, w := range l.waiters {
		if w.leaving && w.mayExist && !w.listed {
			sought[w.node.Nonce], session = w, w.reservation.session
		}
	}
	if session == nil {
		return nil
	}
	if err := session.Submit(commit.Txn{}).Wait(ctx).Err; err != nil && !errors.Is(err, commit.ErrNoTree) {
		return err
	}
	names, err := session.CurrentChildren(ctx, l.dir.Queue())
	if err != nil && !errors.Is(err, wire.ErrNoNode) {
		return err
	}
	for _, w := range sought {
		w.mayExist = false
	}
	for _, n := range layout.ParseListing(l.dir, nil, names).Waiters {
		if w := sought[n.Nonce]; w != nil {
			w.node, w.listed, w.mayExist = n, true, true
		}
	}
	return nil
}

// relist replaces the view, and finds each waiter's node in it.
func (l *line) relist(ctx context.Context) error {
	listing, mine, err := l.listOwn(ctx)
	if err != nil {
		return err
	}
	l.view, l.hasQueue, l.viewIsStale, l.unsure = listing.Waiters, listing.HasQueue, false, false
	l.nextListing = time.Now().Add(time.Duration(listing.Size()) * listingGap)
	l.queues.Expirer.Track(l.dir, listing.Holders...)

	holding, attempts := map[string]bool{}, map[string][]int32{}
	for _, n := range listing.Holders {
		holding[n.Key] = n.Key != ""
	}
	for _, n := range l.view {
		if n.Key != "" {
			attempts[n.Key] = append(attempts[n.Key], n.Order)
		}
	}
	for _, w := range l.waiters {
		if w.state != unlisted && w.state != queued {
			continue
		}
		node, found := mine[w.node.Nonce]
		if found && !w.listed {
			if w.node, w.rank = node, node.Order; node.Key != "" {
				w.rank = attempts[node.Key][0]
			}
		}
		w.state, w.listed, w.mayExist = queued, found, found
		switch {
		case !found || holding[node.Key]:
			w.call(call{err: ErrLookAgain})
		case slices.Index(attempts[node.Key], node.Order) >= maxAttempts:
			w.call(call{err: lock.Errorf(lock.Overloaded,
				"%d attempts with this Idempotency-Key already wait for %q; use a new key for each acquisition", maxAttempts, l.dir.Name())})
		case node.Order < 0 || node.Order >= OrderLimit:
			w.call(call{err: lock.Errorf(lock.Overloaded,
				"the queue of %q has used up ZooKeeper's sequence numbers; try again when its present waiters have gone", l.dir.Name())})
		}
	}
	slices.SortStableFunc(l.waiters, func(a, b *Waiter) int { return cmp.Compare(a.rank, b.rank) })
	if err := listing.CheckGrantable(); err != nil {
		l.dismiss(err)
	}
	return nil
}

// listOwn returns a listing, and the waiters' nodes in it by nonce. A waiter that
// is missing from it has no node, and no write on its way that could make one.
func (l *line) listOwn(ctx context.Context) (*layout.Listing, map[string]layout.Node, error) {
	for {
		if l.unsure {
			if err := l.queues.Tree.Barrier(ctx); err != nil && !errors.Is(err, commit.ErrNoTree) {
				return nil, nil, err
			}
		}
		listing, err := l.queues.Tree.List(ctx, l.dir)
		if err != nil {
			return nil, nil, err
		}
		nodes := make(map[string]layout.Node, len(listing.Waiters))
		for _, n := range listing.Waiters {
			nodes[n.Nonce] = n
		}
		if l.unsure || !slices.ContainsFunc(l.waiters, func(w *Waiter) bool { return w.state == unlisted && nodes[w.node.Nonce].Name == "" }) {
			return listing, nodes, nil
		}
		l.unsure = true
	}
}
