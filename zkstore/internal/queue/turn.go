package queue

import (
	"context"
	"errors"
	"slices"
	"sort"
	"time"

	"example.com/zklock/internal/lock"
	"example.com/zklock/zkstore/internal/commit"
	"example.com/zklock/zkstore/internal/layout"
	"example.com/zklock/zkstore/internal/retry"
	"example.com/zklock/zkstore/internal/wire"
)

const (
	// holdersGap must pass between two listings of the holders, for each but the
	// first. Every renewal changes that listing.
	holdersGap = 20 * time.Microsecond
	// headStart is how long a repeat leaves its turn to an earlier attempt.
	headStart = time.Second
)

var (
	// errViewTooOld means that a new listing is cheaper than finding places gone one by one.
	errViewTooOld = errors.New("the view of the queue is out of date")
	// errBehind means that the holders' watch is about to fire, for a grant of our own.
	errBehind = errors.New("the listing of the holders is out of date")
)

// callHeads gives their turn to the waiters that nobody is in the way of.
func (l *line) callHeads(ctx context.Context) error {
	heads, err := l.findHeads(ctx)
	if errors.Is(err, errViewTooOld) {
		l.viewIsStale, l.nextListing = true, time.Time{}
		return nil
	}
	if err != nil {
		return err
	}
	if len(heads) == 0 {
		l.holders = watched{}
	} else if err := l.callUnlessHeld(ctx, heads); errors.Is(err, errBehind) {
		return nil
	} else if err != nil {
		return err
	}
	for _, w := range l.waiters {
		if w.waiting() && !w.wasBlocked && w.deferredAt.IsZero() {
			w.wasBlocked = true
			close(w.blocked)
		}
	}
	return nil
}

// findHeads returns the waiters that have no conflicting place ahead of them, and
// watches the place that stops the next. Whoever is behind that one is stopped too.
func (l *line) findHeads(ctx context.Context) (heads []*Waiter, err error) {
	l.ahead = watched{}
	misses, onlyReaders := 0, 0 // the first onlyReaders places of the view are all shared
	for at, w := range l.waiters {
		for w.waiting() {
			from, to := 0, sort.Search(len(l.view), func(i int) bool { return l.view[i].Order >= w.rank })
			if w.node.Mode == lock.Shared {
				from = min(onlyReaders, to)
			}
			i := layout.Blocker(w.node.Place, l.view[from:to])
			if i < 0 {
				heads, onlyReaders = append(heads, w), to
				break
			}
			i += from
			if slices.ContainsFunc(l.waiters[:at], func(ours *Waiter) bool { return ours.state != gone && ours.node.Name == l.view[i].Name }) {
				w.deferredAt = time.Time{}
				return heads, nil // its request will say what becomes of it
			}
			path := l.dir.Waiter(l.view[i].Name)
			watch, err := l.queues.Tree.Watch(ctx, path)
			if !errors.Is(err, wire.ErrNoNode) {
				if w.deferredAt = (time.Time{}); err == nil {
					l.ahead = watched{path, watch}
				}
				return heads, err
			}
			if misses++; misses > 6+len(l.view)/32 {
				return nil, errViewTooOld
			}
			l.removeFromView(i)
			onlyReaders = min(onlyReaders, i)
		}
	}
	return heads, nil
}

// removeFromView is for a place that is gone. The next listing of the holders must
// include any grant that it became: either the Tree has shown it gone, or lastGrant
// has been raised.
func (l *line) removeFromView(i int) {
	// Most places go from the front, so the few before this one are what moves.
	copy(l.view[1:], l.view[:i])
	l.view = l.view[1:]
}

// counters are the data versions of a lock's two containers. Every grant from the
// queue raises that of the lock, and every exclusive one that of the queue too.
type counters struct{ anyGrant, exclusiveGrant int32 }

// callUnlessHeld lists the holders, and calls the heads that they leave room for.
func (l *line) callUnlessHeld(ctx context.Context, heads []*Waiter) error {
	seen, err := l.listHolders(ctx, slices.ContainsFunc(heads, func(w *Waiter) bool { return w.node.Mode == lock.Shared }))
	if errors.Is(err, wire.ErrNoNode) {
		l.holders, l.viewIsStale = watched{}, true // the waiters' own nodes are gone
		return nil
	}
	if err != nil {
		return err
	}
	if l.holders.Stat.Pzxid < l.lastGrant {
		return errBehind
	}
	if err := l.holderListing.CheckGrantable(); err != nil {
		l.dismiss(err)
		return nil
	}
	if seen.anyGrant == wire.AnyVersion || seen.exclusiveGrant == wire.AnyVersion {
		return l.skipAnyVersion(ctx, heads[0])
	}
	for _, w := range heads {
		switch {
		case layout.IndexOfAttempt(w.node.Place, l.holderListing.Holders) >= 0:
			w.call(call{err: ErrLookAgain})
		case l.holderListing.Occupied(w.node.Place):
			w.deferredAt = time.Time{}
		case !l.defersToEarlierAttempt(w):
			w.call(call{guard: l.guard(w, seen)})
		}
	}
	if !slices.ContainsFunc(heads, (*Waiter).waiting) {
		l.holders = watched{}
	}
	return nil
}

// listHolders sets l.holderListing, and returns counters that are no newer than it.
func (l *line) listHolders(ctx context.Context, forReaders bool) (seen counters, err error) {
	select {
	case <-l.holders.fired():
		_ = retry.Sleep(ctx, time.Until(l.nextHolders)) // the reads below report an ended ctx
	default:
	}
	if forReaders {
		answers, err := l.queues.Tree.Read(ctx, wire.Read{Path: l.dir.Queue()})
		if err == nil {
			err = answers[0].Err
		}
		if err != nil {
			return seen, err
		}
		seen.exclusiveGrant = answers[0].Stat.Version
	}
	watch, err := l.queues.Tree.Watch(ctx, string(l.dir))
	if err != nil {
		return seen, err
	}
	if watch != l.holders.Watch {
		l.holders = watched{string(l.dir), watch}
		l.holderListing = layout.ParseListing(l.dir, watch.Children, nil)
		l.nextHolders = time.Now().Add(time.Duration(l.holderListing.Size()-1) * holdersGap)
		l.queues.Expirer.Track(l.dir, l.holderListing.Holders...)
	}
	seen.anyGrant = watch.Stat.Version
	return seen, nil
}

// guard returns the steps that make a grant fail if it would conflict with one made
// since the holders were listed.
//
// Deleting the waiter's node proves that the counters are those of the same
// containers, since the node was there before they were read. Deleting the nodes of
// the request's earlier attempts keeps a reader from being granted twice.
func (l *line) guard(w *Waiter, seen counters) []wire.Op {
	dir, queue := string(l.dir), l.dir.Queue()
	steps := []wire.Op{wire.SetData(dir, nil, seen.anyGrant), wire.SetData(queue, nil, wire.AnyVersion)}
	if w.node.Mode == lock.Shared {
		steps = []wire.Op{wire.Check(queue, seen.exclusiveGrant), wire.SetData(dir, nil, wire.AnyVersion)}
	}
	steps = append(steps, wire.Delete(l.dir.Waiter(w.node.Name), wire.AnyVersion))
	for _, n := range l.earlierAttempts(w) {
		steps = append(steps, wire.Delete(l.dir.Waiter(n.Name), wire.AnyVersion))
	}
	return steps
}

func (l *line) earlierAttempts(w *Waiter) (attempts []layout.Node) {
	if w.rank == w.node.Order {
		return nil
	}
	for _, n := range l.view {
		if n.Order < w.node.Order && n.Repeats(w.node.Place) {
			attempts = append(attempts, n)
		}
	}
	return attempts
}

// defersToEarlierAttempt reports whether a repeat should hold back for now. If the
// earlier attempt is alive it is about to be granted, and the two would only collide.
func (l *line) defersToEarlierAttempt(w *Waiter) bool {
	if w.deferredAt.IsZero() {
		w.deferredAt = time.Now()
	}
	if len(l.earlierAttempts(w)) == 0 || time.Since(w.deferredAt) >= headStart {
		w.deferredAt = time.Time{}
		return false
	}
	if !l.viewIsStale {
		l.viewIsStale, l.nextListing = true, l.nextListing.Add(headStart/20)
	}
	return true
}

// skipAnyVersion raises counters that have wrapped around to the one number that
// ZooKeeper does not check.
func (l *line) skipAnyVersion(ctx context.Context, w *Waiter) error {
	l.holders, l.viewIsStale, l.unsure = watched{}, true, true
	defer l.queues.Tree.Refresh(string(l.dir))
	steps := []wire.Op{wire.SetData(string(l.dir), nil, wire.AnyVersion), wire.SetData(l.dir.Queue(), nil, wire.AnyVersion)}
	return w.reservation.session.Submit(commit.Txn{Steps: steps}).Wait(ctx).Err
}
