package zkstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/zklock/internal/lock"
	"example.com/zklock/zkstore/internal/commit"
	"example.com/zklock/zkstore/internal/flow/parallel"
	"example.com/zklock/zkstore/internal/flow/retry"
	"example.com/zklock/zkstore/internal/layout"
	"example.com/zklock/zkstore/internal/mainconn"
	"example.com/zklock/zkstore/internal/queue"
	"example.com/zklock/zkstore/internal/usage"
	"example.com/zklock/zkstore/internal/zk/wire"
)

// step is what an acquisition does next. Each returns the one after it.
type step int

const (
	take step = iota // try the lock as a free one
	look             // read the lock, and decide on that
	wait             // stand in its queue
	done             // answer with the lease, or with the error beside this step
)

// slowWrite is how long a write takes from where a second race for a lock is not worth its time.
const slowWrite = 100 * time.Millisecond

var errChanging = errors.New("the lock kept changing, or ZooKeeper kept hanging up")

// acquisition is one request on its way to a grant.
type acquisition struct {
	*Store
	req  lock.Request
	dirs []layout.Dir // that of req.Name comes first
	past

	room   *usage.Reservation // of bytes
	bytes  int64
	noRoom error // why it has none
	isKept bool  // its place stays

	leaving errgroup.Group // the places that it gives up while it goes on

	wanted   []layout.Dir      // the locks of its next grant, or of the one that it has
	listings []*layout.Listing // for wait: the locks as they were last read, or a guess
	// markBeforeGrant is the token floor from before the first of the untold grants.
	markBeforeGrant int64
	latest          commit.Outcome // of a grant, or of an adoption that missed
	missedHolder    bool           // a node that it was about to adopt had gone
	lease           lock.Lease
}

// Acquire grants the lock, in its turn if the request may wait, or replays the grant
// that has the request's key. If it fails, any grant that it made is undone.
func (s *Store) Acquire(ctx context.Context, req lock.Request) (lock.Lease, error) {
	a := s.newAcquisition(req)
	err := a.run(ctx)
	adopted := err == nil && a.latest.Status != commit.Applied
	if !adopted { // an adoption cannot be undone, so nothing may fail after it
		err = cmp.Or(a.leaving.Wait(), err)
	}
	if err == nil && !adopted {
		a.lease.Previous, err = a.previous(ctx, a.lease.Token, a.latest.Answers)
	}
	if !a.isKept {
		a.room.Cancel()
	}
	if err == nil {
		return a.lease, nil
	}
	if len(a.untold) > 0 {
		a.undoLater()
		if refusal := lock.AsError(err); refusal.Code != lock.Unavailable {
			err = fmt.Errorf("the reply to a grant was lost, and then: %s", refusal.Detail)
		}
	}
	return lock.Lease{}, s.explain(err)
}

func (s *Store) newAcquisition(req lock.Request) *acquisition {
	a := &acquisition{Store: s, req: req, dirs: []layout.Dir{s.tree.Dir(req.Name)}, past: past{terms: layout.TermsOf(req), needsOne: len(req.Or) > 0}}
	for _, name := range slices.Concat(req.Names, req.Or) {
		if name != req.Name {
			a.dirs = append(a.dirs, s.tree.Dir(name))
		}
	}
	a.wanted = a.dirs
	if a.needsOne {
		a.wanted = a.dirs[:1]
	}
	return a
}

func (a *acquisition) run(ctx context.Context) (err error) {
	next := take
	if a.noRoom = a.reserve(ctx); a.noRoom != nil {
		if a.req.Key == "" {
			return a.noRoom
		}
		next = look // an earlier attempt may have its grant
	}
	giveUp := time.Now().Add(a.cfg.Timeout)
	for attempt := 0; ; attempt++ {
		next, err = a.try(ctx, next)
		if next == wait {
			next, err = a.wait(ctx)
			// Only time in the queue counts as waiting. An outage is reported as soon as ever.
			giveUp = time.Now().Add(a.cfg.Timeout)
		}
		if next == done {
			return err
		}
		if time.Now().After(giveUp) || retry.Pause(ctx, attempt) != nil {
			return a.servers.Explain(errors.Join(errChanging, err))
		}
	}
}

// try does the steps take and look, for which a request has to be admitted.
func (a *acquisition) try(ctx context.Context, next step) (_ step, err error) {
	if err := a.admit(ctx, a.limits.acquires, a.waitLeft()); err != nil {
		return done, err
	}
	defer a.limits.acquires.Leave()
	if a.req.Wait > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, a.cfg.Timeout)
		defer cancel()
	}
	if err := a.checkFloor(ctx); err != nil {
		return done, err
	}
	if err := a.ensureTree(ctx); err != nil {
		return done, err
	}
	if next == take {
		next, err = a.take(ctx)
	}
	if next == look {
		next, err = a.look(ctx)
	}
	return next, err
}

// take creates the container and the holder at once, which succeeds only if nobody
// holds or waits. It leaves out an attempt that is sure to fail, and to fail a whole batch.
func (a *acquisition) take(ctx context.Context) (step, error) {
	// Only a write checks the TTL, so one that is not known to be good must make it.
	if a.leases.Accepts(a.req.TTL) {
		if a.needsNoLook() {
			a.listings = []*layout.Listing{{Dir: a.dirs[0], HasQueue: true}}
			return wait, nil
		}
		name := a.wanted[0].Name()
		if !a.limits.tries.Begin(name) {
			return look, nil
		}
		defer a.limits.tries.End(name)
	}
	turn := queue.Turn{Holder: layout.NewNode(layout.Holder, a.terms, a.req.TTL).Numbered(0, layout.FirstOrder), Dirs: a.wanted}
	for _, dir := range turn.Dirs {
		turn.Guard = append(turn.Guard, wire.Create(string(dir), nil, wire.Container))
	}
	start := time.Now()
	outcome, over, err := a.grant(ctx, &turn, wire.EphemeralSequential)
	switch {
	case over:
		return done, err
	case outcome.Refused(wire.ErrNoNode):
		return done, commit.ErrNoTree // its bucket is missing
	case outcome.Status == commit.NotSent:
		return take, outcome.Err
	case outcome.Status == commit.Rejected && time.Since(start) > slowWrite:
		a.isFar = true
	}
	return look, nil
}

// needsNoLook reports whether the request is sure to go through the lock's queue, and can
// join that unseen.
func (a *acquisition) needsNoLook() bool {
	dir := a.dirs[0]
	return len(a.dirs) == 1 && a.req.Priority <= 0 && (a.req.Wait > 0 && a.queues.Busy(dir) || a.req.Mode == lock.Shared && a.queues.Crowded(dir))
}

// look reads the locks as they are now, and does what decide says.
func (a *acquisition) look(ctx context.Context) (step, error) {
	if err := a.latest.AwaitLanding(ctx); err != nil {
		return done, err
	}
	since := mainconn.Now
	if a.latest.Status == commit.Rejected && len(a.untold) == 0 {
		since = a.latest.Zxid // a write that failed is a barrier too
	}
	a.latest = commit.Outcome{}
	listings := make([]*layout.Listing, len(a.dirs))
	err := parallel.For(len(a.dirs), func(i int) (err error) {
		listings[i], err = a.inspector.List(ctx, a.dirs[i], since)
		return err
	})
	if err != nil {
		return done, err
	}
	for _, listing := range listings {
		a.limits.tries.Saw(listing.Dir.Name(), listing.Size() > 0)
	}
	d := a.decide(listings, a.waitLeft(), a.req.KeepPlace > 0)
	if d.action == adoptHolder {
		return a.adopt(ctx, d.listings[0], d.holder)
	}
	if len(a.inTheWay(listings)) == 0 {
		a.timesUnblocked++
	}
	a.untold = nil // the listings' barrier has settled every write of ours

	switch {
	case d.action == refuseAsHeld:
		return done, a.inspector.RefuseHeld(ctx, a.needsOne, d.listings...)
	case a.noRoom != nil && !a.hasReserved(ctx, listings):
		return done, a.noRoom
	case d.action == joinQueue:
		a.listings = listings
		return wait, nil
	case d.action == takeAgain:
		a.wanted = nil
		for _, listing := range d.listings {
			a.wanted = append(a.wanted, listing.Dir)
			if listing.HasDir() {
				_ = a.expirer.Clear(ctx, listing.Dir) // the next attempt notices a container that is left
			}
		}
		return take, nil
	default:
		return done, d.err
	}
}

func (a *acquisition) waitLeft() time.Duration { return a.req.Wait - time.Since(a.req.Arrived) }

// wait takes a place in the queue, and makes a grant whenever its turn has come.
func (a *acquisition) wait(caller context.Context) (step, error) {
	ctx, end, err := a.limits.waits.Begin(caller, a.req.User())
	if err != nil {
		return done, err
	}
	defer end()
	// Joining takes a deep stack, which thousands of waiting requests must not keep.
	var place *queue.Place
	var joining sync.WaitGroup
	joining.Go(func() { place, err = a.queues.Join(a.req, a.listings, a.bytes) })
	joining.Wait()
	a.listings = nil // a long queue's listing must not be kept by each of its waiters
	if err == nil {
		a.room.Placed(a.bytes)
		err = a.standIn(ctx, caller, place)
	}
	if a.latest.Status == commit.Rejected {
		a.latest = commit.Outcome{} // it was too long ago to be a barrier
	}
	a.waitIsOver = errors.Is(err, queue.ErrWaitOver)
	if errors.Is(err, queue.ErrOverloaded) {
		a.limits.shed.Add(1)
	}
	a.sessionEnded = errors.Is(err, queue.ErrSessionEnded)
	if a.waitIsOver || errors.Is(err, queue.ErrLookAgain) {
		return look, err
	}
	return done, err
}

// standIn returns once the place has become a holder, is kept for a repeat, or is given up.
func (a *acquisition) standIn(ctx, caller context.Context, place *queue.Place) (err error) {
	for over := false; !over; {
		var turn *queue.Turn
		if turn, err = place.Await(ctx); err != nil {
			break
		}
		var outcome commit.Outcome
		outcome, over, err = a.grant(ctx, turn, wire.Ephemeral)
		place.Report(ctx, turn, outcome)
		if outcome.Status == commit.Applied {
			return err
		}
		if a.needsOne && outcome.Refused(wire.ErrNodeExists) { // another attempt may have one of the other locks
			err = queue.ErrLookAgain
			break
		}
	}
	mayComeBack := a.req.KeepPlace > 0 && (errors.Is(err, queue.ErrWaitOver) || ctx.Err() != nil)
	if mayComeBack && place.Keep(a.req.KeepPlace) {
		a.isKept = true
		return err
	}
	leave := func() error {
		leaving, cancel := a.uninterrupted(caller)
		defer cancel()
		return place.Leave(leaving)
	}
	if errors.Is(err, queue.ErrRepeatHolds) { // from afar, there is no time to leave first and adopt then
		a.leaving.Go(leave)
		return err
	}
	return cmp.Or(leave(), err)
}
