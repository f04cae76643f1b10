// Package inspect turns a lock's nodes into what callers are shown. Concurrent
// callers share one reading that began after they came, and must not change it.
package inspect

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"example.com/zklock/internal/lock"
	"example.com/zklock/zkstore/internal/flow/coalesce"
	"example.com/zklock/zkstore/internal/flow/parallel"
	"example.com/zklock/zkstore/internal/layout"
	"example.com/zklock/zkstore/internal/mainconn"
	"example.com/zklock/zkstore/internal/zk/wire"
)

// restPerNode must pass between two readings of one lock, for each node but the first.
const restPerNode = 10 * time.Microsecond

// Conn is ZooKeeper, as an Inspector reads it. No read shows an earlier state than
// one before it.
type Conn interface {
	Barrier(ctx context.Context) error
	List(ctx context.Context, dir layout.Dir, since int64) (*layout.Listing, error)
	ListHolders(ctx context.Context, dir layout.Dir) (*layout.Listing, error)
	Read(ctx context.Context, reads ...wire.Read) ([]wire.Answer, error)
	Watch(ctx context.Context, path string) (*mainconn.Watch, error)
}

// Expirer is told of the holders of a lock that somebody cares about.
type Expirer interface {
	Track(dir layout.Dir, holders ...layout.Node)
}

// AskToPause asks a holder that keeps renaming its node to leave it alone for a moment.
type AskToPause func(dir layout.Dir, holder layout.Node)

// Inspector is safe for concurrent use.
type Inspector struct {
	conn       Conn
	paths      *layout.Tree
	expirer    Expirer
	askToPause AskToPause
	background func() (context.Context, context.CancelFunc)

	listings coalesce.Group[layout.Dir, *layout.Listing]
	states   coalesce.Group[layout.Dir, lock.State]
	refusals coalesce.Group[*layout.Listing, lock.State]
	buckets  [layout.BucketCount]atomic.Pointer[bucket]
}

// New makes an Inspector. background bounds a reading that callers share.
func New(conn Conn, paths *layout.Tree, expirer Expirer, askToPause AskToPause, background func() (context.Context, context.CancelFunc)) *Inspector {
	in := &Inspector{conn: conn, paths: paths, expirer: expirer, askToPause: askToPause, background: background}
	in.listings.Rest = func(l *layout.Listing) time.Duration { return time.Duration(l.Size()-1) * restPerNode }
	in.states.Rest = func(s lock.State) time.Duration { return time.Duration(s.HolderCount+s.WaiterCount-1) * restPerNode }
	return in
}

// List returns a listing of a lock from no sooner than the zxid since.
func (in *Inspector) List(ctx context.Context, dir layout.Dir, since int64) (*layout.Listing, error) {
	if since != mainconn.Now {
		return in.listAndTrack(ctx, dir, since)
	}
	return in.listings.Do(ctx, dir, func() (*layout.Listing, error) {
		ctx, cancel := in.background()
		defer cancel()
		return in.listAndTrack(ctx, dir, since)
	})
}

func (in *Inspector) listAndTrack(ctx context.Context, dir layout.Dir, since int64) (*layout.Listing, error) {
	listing, err := in.conn.List(ctx, dir, since)
	if err == nil {
		in.expirer.Track(dir, listing.Holders...)
	}
	return listing, err
}

func (in *Inspector) relist(ctx context.Context, dir layout.Dir) (*layout.Listing, error) {
	return in.listAndTrack(ctx, dir, 0)
}

func (in *Inspector) listHoldersAndTrack(ctx context.Context, dir layout.Dir) (*layout.Listing, error) {
	listing, err := in.conn.ListHolders(ctx, dir)
	if err == nil {
		in.expirer.Track(dir, listing.Holders...)
	}
	return listing, err
}

// State returns a current state of a lock.
func (in *Inspector) State(ctx context.Context, dir layout.Dir) (lock.State, error) {
	return in.states.Do(ctx, dir, func() (lock.State, error) {
		ctx, cancel := in.background()
		defer cancel()
		listing, err := in.listAndTrack(ctx, dir, mainconn.Now)
		if err != nil {
			return lock.State{}, err
		}
		return in.describe(ctx, listing, in.relist)
	})
}

// StatePast is State, with the holders and waiters that come after the skipped ones.
// Its counts and its version are still those of the whole lock.
func (in *Inspector) StatePast(ctx context.Context, dir layout.Dir, skip lock.Skip) (lock.State, error) {
	if skip == (lock.Skip{}) {
		return in.State(ctx, dir)
	}
	whole, err := in.List(ctx, dir, mainconn.Now)
	if err != nil {
		return lock.State{}, err
	}
	state, err := in.describe(ctx, listingPast(whole, skip), func(ctx context.Context, dir layout.Dir) (*layout.Listing, error) {
		latest, err := in.relist(ctx, dir)
		if err != nil {
			return nil, err
		}
		whole = latest
		return listingPast(whole, skip), nil
	})
	state.HolderCount += min(skip.Holders, len(whole.Holders))
	state.WaiterCount += min(skip.Waiters, len(whole.Waiters))
	state.Version = whole.Version()
	return state, err
}

func listingPast(whole *layout.Listing, skip lock.Skip) *layout.Listing {
	return &layout.Listing{
		Dir:     whole.Dir,
		Block:   whole.Block,
		Holders: whole.Holders[min(skip.Holders, len(whole.Holders)):],
		Waiters: whole.Waiters[min(skip.Waiters, len(whole.Waiters)):],
	}
}

// RefuseHeld returns the 409 for locks that List has just shown to be in the way. A request
// that needs only one of them is blocked only if they all are.
func (in *Inspector) RefuseHeld(ctx context.Context, needsOne bool, listings ...*layout.Listing) error {
	states := make([]lock.State, len(listings))
	err := parallel.For(len(listings), func(i int) (err error) {
		states[i], err = in.refusals.Do(ctx, listings[i], func() (lock.State, error) {
			ctx, cancel := in.background()
			defer cancel()
			return in.describe(ctx, &layout.Listing{Dir: listings[i].Dir, Holders: listings[i].Holders, Block: listings[i].Block}, in.listHoldersAndTrack)
		})
		if errors.Is(err, context.DeadlineExceeded) && listings[i].Block == "" { // the listing alone proves the refusal
			states[i], err = lock.State{Name: listings[i].Dir.Name()}, nil
		}
		return err
	})
	if err != nil {
		return err
	}
	refusal := lock.Errorf(lock.Held, "%q is held, or passing from one holder to the next; try again", states[0].Name)
	if i := slices.IndexFunc(states, func(s lock.State) bool { return len(s.Holders) > 0 }); i >= 0 {
		refusal = lock.Errorf(lock.Held, "%q is held; try again after it is released or its lease ends", states[i].Name)
	}
	mayComeFree := needsOne && slices.ContainsFunc(states, func(s lock.State) bool { return s.BlockedBy == nil })
	if i := slices.IndexFunc(states, func(s lock.State) bool { return s.BlockedBy != nil }); i >= 0 && !mayComeFree {
		refusal = lock.Errorf(lock.Blocked, "%q is blocked, because the hold with token %d %s; repair what it left behind, and clear the lock",
			states[i].Name, states[i].BlockedBy.Token, states[i].BlockedBy.End)
	}
	refusal.Held = states
	return refusal
}
