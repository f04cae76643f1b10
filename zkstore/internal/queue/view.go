package queue

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"example.com/zklock/internal/lock"
	"example.com/zklock/zkstore/internal/layout"
	"example.com/zklock/zkstore/internal/zk/wire"
)

const (
	// A listing is followed by a rest, for each of its nodes. That keeps the listings'
	// share of the time constant.
	restPerWaiter      = 50 * time.Microsecond
	shortRestPerWaiter = 10 * time.Microsecond // while a turn waits for the listing
	restPerHolder      = 20 * time.Microsecond
	// newcomerDelay is how much longer a waiter may go unlisted behind severalWaiters.
	newcomerDelay  = 100 * time.Millisecond
	severalWaiters = 3
	// From manyHolders on, a semaphore's holders are not listed for each newcomer.
	manyHolders = 64
	// After a hand-over, the next release is likely to come here too, and soon. So the
	// holders are left alone for handOverQuiet, but for at most maxQuiet in a row.
	handOverQuiet = 3 * time.Millisecond
	maxQuiet      = 50 * time.Millisecond
	// OrderLimit is where a queue stops taking newcomers. ZooKeeper's counter stops at
	// 2³¹, and starts again only in a new container.
	OrderLimit = 1<<31 - 1<<24
)

// freshness is how a view's waiters stand to the queue.
type freshness int

const (
	fresh          freshness = iota
	lacksNewcomers           // some of this replica's waiters are unlisted
	changed                  // it may show many places that have gone
	holdsUpTurn              // the next waiter may have been passed
	invalid                  // it may lack a place, so nobody is called
)

// view is what a local queue knows of its lock. It errs only by showing too many.
//
// Waiters has every place that came before a listed waiter, so a hand-over needs no new
// listing; passing.go deals with those that come later and go first.
// For as long as the counters are as shown, Holders has every holder, and a block
// shows as itself or as the holder that left it.
type view struct {
	layout.Listing

	freshness     freshness
	since         int64 // the zxid that the next listing must have reached
	queueListedAt time.Time
	// justListed is set while the view shows one moment, which it has read in this round.
	justListed bool
	// firstPriority is that of the listing's first waiter.
	firstPriority int

	holdersAreStale bool      // a grant may be missing
	lastWrite       int64     // the zxid of the latest grant or release that it shows
	quietUntil      time.Time // the holders are not listed for a release before this
	holdersListedAt time.Time

	// The counters are the data versions of the two containers. Every grant from the
	// queue raises anyGrant, the lock's, and every strict one also raises the queue's.
	anyGrant         int32
	strictGrant      int32
	knowsStrictGrant bool
}

func (v *view) outdate(to freshness) { v.freshness = max(v.freshness, to) }

// forgetHolders is for when another replica may have made a grant.
func (v *view) forgetHolders() {
	v.holdersAreStale = true
	v.knowsStrictGrant = false
}

// invalidate is for a grant that the view counts, and that failed at the zxid.
func (v *view) invalidate(zxid int64) {
	v.outdate(invalid)
	v.forgetHolders()
	v.since = max(v.since, zxid)
}

// position returns where a waiter's node is, or would be, and whether it is there.
func (v *view) position(n layout.Node) (int, bool) {
	return slices.BinarySearchFunc(v.Waiters, n, layout.CompareTurns)
}

func (v *view) removeWaiter(n layout.Node) {
	if i, found := v.position(n); found {
		v.Waiters = deleteNearFront(v.Waiters, i)
	}
}

func (v *view) indexOfHolder(n layout.Node) int {
	return slices.IndexFunc(v.Holders, func(holder layout.Node) bool { return holder.Nonce == n.Nonce })
}

func (v *view) removeHolder(n layout.Node) {
	if i := v.indexOfHolder(n); i >= 0 {
		v.Holders = deleteNearFront(v.Holders, i)
	}
}

func (v *view) handedOver(from layout.Node) {
	v.removeHolder(from) // a listing made meanwhile may have had it
	v.quietUntil = time.Now().Add(min(handOverQuiet, maxQuiet-time.Since(v.holdersListedAt)))
}

// isCrowded reports whether the lock is a semaphore with many holders. Every grant there
// is strict, so one that the view lacks cannot go unnoticed.
func (v *view) isCrowded() bool { return len(v.Holders) >= manyHolders && v.Holders[0].Limit > 0 }

// queueDue is when the queue may be listed again.
func (l *local) queueDue() time.Time {
	rest := restPerWaiter
	if l.view.freshness >= holdsUpTurn {
		rest = shortRestPerWaiter
	}
	due := l.view.queueListedAt.Add(time.Duration(len(l.view.Waiters)) * rest)
	ahead := 0
	for _, w := range l.waiters {
		if w.state == unlisted || l.view.freshness != lacksNewcomers {
			break
		}
		if w.state == blocked {
			ahead++
		}
		if ahead == severalWaiters {
			return due.Add(newcomerDelay)
		}
	}
	return due
}

// listQueue renews the view if that is due, and finds each waiter's node in it.
func (l *local) listQueue(ctx context.Context) error {
	v := &l.view
	if v.freshness == fresh || v.freshness == invalid && l.granting > 0 || !l.isDue(l.queueDue()) {
		return nil
	}
	withHolders, list := v.holdersAreStale || !v.isCrowded(), l.queues.Conn.ListQueue
	if withHolders {
		list = l.queues.Conn.List
	}
	listing, err := list(ctx, l.dir, max(v.since, v.lastWrite))
	if err != nil {
		return err
	}
	if listing.QueueStat.Czxid != v.QueueStat.Czxid {
		v.knowsStrictGrant = false // it has started again
	}
	if listing.DirStat.Czxid != v.DirStat.Czxid || l.granting == 0 && listing.DirStat.Version != v.anyGrant {
		v.forgetHolders()
		if !withHolders {
			return l.listQueue(ctx)
		}
	}
	if withHolders {
		l.takeHolders(listing, listing.DirStat)
	}
	if withHolders && l.granting == 0 {
		v.strictGrant = listing.QueueStat.Version
		v.knowsStrictGrant = true
	}
	v.Waiters = listing.Waiters
	v.QueueStat = listing.QueueStat
	v.Passes = listing.Passes
	v.firstPriority = 0
	if len(v.Waiters) > 0 {
		v.firstPriority = v.Waiters[0].Priority
	}
	v.justListed = true
	v.freshness = fresh
	v.since = 0
	v.queueListedAt = time.Now()
	l.findWaiters(listing)
	return nil
}

func (l *local) findWaiters(listing *layout.Listing) {
	holding := map[string]bool{}
	for _, n := range listing.Holders {
		holding[n.Key] = n.Key != ""
	}
	firstWithKey := map[string]int32{}
	for _, n := range listing.Waiters {
		if first, found := firstWithKey[n.Key]; !found || n.Order < first {
			firstWithKey[n.Key] = n.Order
		}
	}
	stranger := listing.CheckGrantable()
	for _, w := range l.waiters {
		n := w.node
		switch _, found := l.view.position(n); {
		case !w.isWaiting():
		case stranger != nil:
			l.view.forgetHolders()
			w.becomeDismissed(stranger)
		case w.state == unlisted && listing.Holders == nil && layout.IndexOfAttempt(n.Terms, l.view.Holders) >= 0 && !l.hasRepeatInFlight(w):
			l.view.forgetHolders() // that grant may have ended
			w.becomeDismissed(ErrRepeatHolds)
		case holding[n.Key]:
			w.becomeDismissed(ErrRepeatHolds)
		case !found:
			w.becomeDismissed(ErrLookAgain)
		case n.Key != "" && firstWithKey[n.Key] < n.Order && !w.sawAttempts:
			w.becomeDismissed(ErrLookAgain) // to take that place over
		case n.Order < 0 || n.Order >= OrderLimit:
			w.becomeDismissed(lock.Errorf(lock.Overloaded,
				"the queue of %q has used up ZooKeeper's sequence numbers; try again when its present waiters have gone", l.dir.Name()))
		case w.state == unlisted:
			w.state = queued
		}
	}
	for _, w := range l.waiters {
		if w.grant != nil {
			l.view.removeWaiter(w.node)
		}
	}
}

// takeHolders takes a listing that has all grants that were reported. Those in flight
// rest on the view's counters, so these stay as they are until then.
func (l *local) takeHolders(listing *layout.Listing, dir wire.Stat) {
	v := &l.view
	l.queues.Expirer.Track(l.dir, listing.Holders...)
	v.Holders = listing.Holders
	v.Block = listing.Block
	v.holdersListedAt = time.Now()
	if l.granting == 0 {
		v.DirStat = dir
		v.anyGrant = dir.Version
		v.holdersAreStale = false
		return
	}
	for _, w := range l.waiters {
		if w.grant != nil && v.indexOfHolder(w.grant.Holder) < 0 {
			v.Holders = append(v.Holders, w.grant.Holder)
		}
	}
}

// watchHolders renews the view's holders, and reports whether it could. For a grant that
// is not strict it first reads the queue's counter, which must be no newer than they are.
func (l *local) watchHolders(ctx context.Context, strict bool) (bool, error) {
	v := &l.view
	if !l.isDue(v.holdersListedAt.Add(time.Duration(len(v.Holders)-1) * restPerHolder)) {
		return false, nil
	}
	var queue wire.Answer
	needsCounter := !strict && !v.knowsStrictGrant && l.granting == 0
	if needsCounter {
		answers, err := l.queues.Conn.Read(ctx, wire.Read{Path: l.dir.Queue()})
		if err != nil {
			return false, err
		}
		queue = answers[0]
	}
	watch, err := l.queues.Conn.Watch(ctx, string(l.dir))
	if errors.Is(err, wire.ErrNoNode) || errors.Is(queue.Err, wire.ErrNoNode) {
		l.listQueueAtOnce() // the waiters' own nodes are gone
		return false, nil
	}
	if err := cmp.Or(err, queue.Err); err != nil {
		return false, err
	}
	l.watches.holders = watched{string(l.dir), watch}
	if watch.Zxid < v.lastWrite {
		return false, nil // the watch is about to fire for that grant
	}
	listing := layout.ParseListing(l.dir, watch.Children, nil)
	if err := listing.CheckGrantable(); err != nil {
		v.forgetHolders()
		l.dismiss(err)
		return false, nil
	}
	l.takeHolders(listing, watch.Stat)
	v.justListed = false
	if needsCounter {
		v.strictGrant = queue.Stat.Version
		v.knowsStrictGrant = true
	}
	return true, nil
}

func (l *local) listQueueAtOnce() {
	l.view.outdate(changed)
	l.view.queueListedAt = time.Time{}
	l.due = time.Now()
}

// watchPlace watches the place at an index of the view, or else drops it and reports false.
// One that waits here needs no watch.
func (l *local) watchPlace(ctx context.Context, i int) (bool, error) {
	n := l.view.Waiters[i]
	if _, waitsHere := l.position(n); waitsHere {
		return true, nil
	}
	path := l.dir.Waiter(n.Name)
	watch, err := l.queues.Conn.Watch(ctx, path)
	if errors.Is(err, wire.ErrNoNode) {
		l.view.removeWaiter(n)
		l.view.forgetHolders()
		l.view.justListed = false
		return false, nil
	}
	if err == nil {
		l.watches.ahead = watched{path, watch}
	}
	return true, err
}

// watchQueue is for a waiter that the departure of any of several places may let in.
func (l *local) watchQueue(ctx context.Context) error {
	if l.view.freshness >= changed {
		return nil
	}
	watch, err := l.queues.Conn.Watch(ctx, l.dir.Queue())
	switch {
	case errors.Is(err, wire.ErrNoNode):
		l.listQueueAtOnce()
	case err != nil:
		return err
	case watch.Stat.Pzxid != l.view.QueueStat.Pzxid:
		l.view.outdate(changed)
		l.due = l.queueDue()
	default:
		l.watches.queue = watched{l.dir.Queue(), watch}
	}
	return nil
}
