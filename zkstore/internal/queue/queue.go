// Package queue decides whose turn it is at a lock that cannot simply be taken.
//
// The queue gives only fairness. A waiter whose turn has come gets steps to add to
// its grant, which fail if any conflicting grant was made since the holders were
// listed. So a stale view can cost time, and never safety.
//
// One goroutine for each lock, its line, serves all of this replica's waiters on
// it. They share its listings, and it keeps at most two watches.
package queue

import (
	"context"
	"errors"
	"sync"
	"time"

	"example.com/zklock/internal/lock"
	"example.com/zklock/zkstore/internal/layout"
	"example.com/zklock/zkstore/internal/reader"
	"example.com/zklock/zkstore/internal/wire"
)

var (
	// ErrWaitOver means that the wait ended with somebody in the way.
	ErrWaitOver = errors.New("the wait is over")
	// ErrLookAgain means that the place is lost, or that another attempt of the same
	// request holds the lock.
	ErrLookAgain = errors.New("the lock has changed")
)

// Tree is ZooKeeper, as a line reads it. No read shows an earlier state than one before it.
type Tree interface {
	Barrier(ctx context.Context) error
	List(ctx context.Context, dir layout.Dir) (*layout.Listing, error)
	Read(ctx context.Context, reads ...wire.Read) ([]wire.Answer, error)
	Watch(ctx context.Context, path string) (*reader.Watch, error)
	Refresh(paths ...string)
}

// Expirer is told of the holders that a line waits behind, and clears up after it.
type Expirer interface {
	Track(dir layout.Dir, holders ...layout.Node)
	Clear(ctx context.Context, dir layout.Dir, holders ...layout.Node) error
}

// Config is what the lines need.
type Config struct {
	Tree     Tree
	Expirer  Expirer
	Sessions *Sessions
	Timeout  time.Duration // for the writes of one round
}

// Queues has a line for each lock that has a waiter on this replica.
type Queues struct {
	Config
	life context.Context

	mu    sync.Mutex
	lines map[layout.Dir]*line
}

// New makes Queues whose lines end with life.
func New(life context.Context, cfg Config) *Queues {
	return &Queues{Config: cfg, life: life, lines: map[layout.Dir]*line{}}
}

// Busy reports whether anybody waits for the lock on this replica.
func (q *Queues) Busy(dir layout.Dir) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	l := q.lines[dir]
	return l != nil && l.present > 0
}

// Join starts putting a request in the lock's queue. The caller must end with
// Granted or Leave. hasQueue is a guess whether the queue's container exists.
func (q *Queues) Join(dir layout.Dir, req lock.Request, hasQueue bool) (*Waiter, error) {
	w := &Waiter{
		until: req.Arrived.Add(req.Wait),
		node:  layout.NewNode(layout.Waiter, layout.PlaceOf(req), 0),
		data:  layout.Record{Owner: req.Owner, Principal: req.Principal, AtMillis: time.Now().UnixMilli()}.Encode(),
		calls: make(chan call, 1), blocked: make(chan struct{}), gone: make(chan struct{}),
	}
	var err error
	if w.reservation, err = q.Sessions.reserve(layout.OwnedBytes(dir.Waiter(w.node.Name))); err != nil {
		return nil, err
	}
	w.expiry = w.reservation.session.Expiry()

	q.mu.Lock()
	defer q.mu.Unlock()
	if w.line = q.lines[dir]; w.line == nil {
		w.line = &line{queues: q, dir: dir, hasQueue: hasQueue, wake: make(chan struct{}, 1)}
		q.lines[dir] = w.line
		go w.line.run()
	}
	w.line.post(message{waiter: w, event: arrived})
	return w, nil
}
