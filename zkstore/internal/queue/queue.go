// Package queue decides whose turn it is at a lock that cannot simply be taken.
//
// The queue gives only fairness. A waiter whose turn has come gets steps to add to
// its grant, which fail if any conflicting grant was made since the holders were
// listed. So a stale view can cost time, and never safety.
//
// A request has a Place, which makes and deletes its nodes. One goroutine for each
// lock, its local queue, reads for all of this replica's waiters on that lock, and
// gives them their turns.
package queue

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"example.com/zklock/internal/lock"
	"example.com/zklock/zkstore/internal/commit"
	"example.com/zklock/zkstore/internal/flow/admission"
	"example.com/zklock/zkstore/internal/flow/coalesce"
	"example.com/zklock/zkstore/internal/layout"
	"example.com/zklock/zkstore/internal/mainconn"
	"example.com/zklock/zkstore/internal/zk/wire"
)

var (
	// ErrWaitOver means that the wait ended with somebody in the way.
	ErrWaitOver = errors.New("the wait is over")
	// ErrLookAgain means that the place is lost, or that another attempt of the same
	// request holds the lock or has an earlier place.
	ErrLookAgain = errors.New("the lock has changed")
	// ErrOverloaded means that the request has room, behind more grants than there is time for.
	ErrOverloaded = lock.Errorf(lock.Overloaded,
		"more requests for this lock have come than can be granted in time, and this one was not; try again after a pause")
	// ErrRepeatHolds is an ErrLookAgain for a request whose other attempt was seen to hold the lock.
	ErrRepeatHolds = fmt.Errorf("%w: another attempt holds it", ErrLookAgain)
	// ErrSessionEnded is an ErrLookAgain for a place that has gone with its session.
	ErrSessionEnded = fmt.Errorf("%w: the waiter's session has ended", ErrLookAgain)
)

// Conn is the replica's main connection. No read shows an earlier state than one before it.
type Conn interface {
	Barrier(ctx context.Context) error
	List(ctx context.Context, dir layout.Dir, since int64) (*layout.Listing, error)
	ListQueue(ctx context.Context, dir layout.Dir, since int64) (*layout.Listing, error)
	Read(ctx context.Context, reads ...wire.Read) ([]wire.Answer, error)
	Watch(ctx context.Context, path string) (*mainconn.Watch, error)
	Refresh(paths ...string)
}

// Expirer is told of the holders that a queue waits behind, and clears up after it.
type Expirer interface {
	Track(dir layout.Dir, holders ...layout.Node)
	Clear(ctx context.Context, dir layout.Dir, holders ...layout.Node) error
}

// Leases writes on sessions that nobody renews.
type Leases interface {
	SubmitBriefly(txn commit.Txn, about time.Duration) *commit.Pending
}

// Config is what the queues need.
type Config struct {
	Conn     Conn
	Expirer  Expirer
	Leases   Leases
	Sessions *Sessions
	Timeout  time.Duration // for one step that no request's deadline bounds
	MaxKept  int           // places whose requests have ended
}

// Queues has a local queue for each lock that has a waiter on this replica.
type Queues struct {
	Config
	life     context.Context
	kept     *admission.Slots
	opening  singleflight.Group // by lock: the join that makes its queue's container
	finding  coalesce.Group[layout.Dir, *layout.Listing]
	clearing coalesce.Group[layout.Dir, struct{}]

	mu     sync.Mutex
	locals map[layout.Dir]*local
}

// New makes Queues whose work ends with life.
func New(life context.Context, cfg Config) *Queues {
	return &Queues{Config: cfg, life: life, kept: admission.NewSlots(cfg.MaxKept), locals: map[layout.Dir]*local{}}
}

// Busy reports whether anybody waits for the lock on this replica.
func (q *Queues) Busy(dir layout.Dir) bool { return q.waiting(dir) > 0 }

func (q *Queues) waiting(dir layout.Dir) int {
	q.mu.Lock()
	defer q.mu.Unlock()
	if l := q.locals[dir]; l != nil {
		return l.present
	}
	return 0
}

// Crowded reports whether the lock is a semaphore with many holders, which its local
// queue knows without listing them again.
func (q *Queues) Crowded(dir layout.Dir) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	l := q.locals[dir]
	return l != nil && l.crowded
}

// enter hands waiters over to their local queues.
func (q *Queues) enter(waiters []*waiter, since int64) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, w := range waiters {
		if q.locals[w.dir] == nil {
			q.locals[w.dir] = newLocal(q, w.dir)
			go q.locals[w.dir].run()
		}
		w.local = q.locals[w.dir]
		w.local.present++
		w.local.post(func() { w.local.onArrival(w, since) })
	}
}

// step bounds one step that goes on whatever becomes of its request.
func (q *Queues) step() (context.Context, context.CancelFunc) {
	return context.WithTimeout(q.life, q.Timeout)
}

// clear deletes a lock's containers if they are empty. ZooKeeper reaps whatever is left.
func (q *Queues) clear(dir layout.Dir) {
	if q.Busy(dir) {
		return
	}
	_, _ = q.clearing.Do(q.life, dir, func() (struct{}, error) {
		ctx, cancel := q.step()
		defer cancel()
		if err := q.Conn.Barrier(ctx); err != nil {
			return struct{}{}, err
		}
		return struct{}{}, q.Expirer.Clear(ctx, dir)
	})
}
