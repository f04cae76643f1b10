package queue

import (
	"context"
	"fmt"
	"time"

	"example.com/zklock/zkstore/internal/commit"
	"example.com/zklock/zkstore/internal/layout"
	"example.com/zklock/zkstore/internal/wire"
)

// state is how far a waiter has got.
//
//	arriving → unlisted → queued → called → gone
//	              ↑__________________|  (its grant failed)
type state int

const (
	// arriving has no node, and no write that could make one.
	arriving state = iota
	// unlisted may have a node. The line's next listing will tell.
	unlisted
	// queued has its node in the line's view.
	queued
	// called has been given its turn, or an error, and its request acts next.
	called
	// gone has no node, and never will.
	gone
)

// Waiter is one request's place in a queue. Only that request calls its methods.
type Waiter struct {
	line        *line
	until       time.Time
	data        []byte
	reservation reservation
	expiry      <-chan struct{}

	calls   chan call     // receives one value each time that the state becomes called
	blocked chan struct{} // closed once somebody has been seen in its way
	gone    chan struct{}

	// The rest belongs to the line's goroutine.
	state      state
	leaving    bool
	wasBlocked bool
	node       layout.Node
	mayExist   bool  // its node may have been created, and has not been found missing
	listed     bool  // its node has been seen, so node is complete
	rank       int32 // node.Order, or that of the request's earliest attempt
	// deferredAt is set while only an earlier attempt of its request is in its way.
	deferredAt time.Time
}

type call struct {
	guard []wire.Op
	err   error
}

// Await returns once it is the waiter's turn. The steps must be part of the
// transaction that creates its holder. It sits out trouble with ZooKeeper for as
// long as ctx lasts.
func (w *Waiter) Await(ctx context.Context) ([]wire.Op, error) {
	var over <-chan time.Time
	for blocked := w.blocked; ; {
		select {
		case c := <-w.calls:
			return c.guard, c.err
		case <-blocked:
			// Even a request with no wait stays until it is known to be blocked.
			blocked, over = nil, time.After(time.Until(w.until))
		case <-over:
			return nil, ErrWaitOver
		case <-w.expiry:
			return nil, ErrLookAgain
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// Failed says that the grant was not applied, or may not have been. Await may
// then be called again.
func (w *Waiter) Failed(outcome commit.Outcome) {
	if outcome.Status == commit.Rejected {
		w.send(message{waiter: w, event: rejected})
	} else {
		w.send(message{waiter: w, event: unable, cause: outcome.Err})
	}
}

// Granted says that the grant was applied, which has deleted the waiter's node.
func (w *Waiter) Granted(zxid int64) { w.send(message{waiter: w, event: granted, zxid: zxid}) }

// Leave gives up the place, and returns nil once it is certainly gone. A waiter's
// node never expires while its replica lives, so the line goes on trying after
// ctx has ended.
func (w *Waiter) Leave(ctx context.Context) error {
	w.send(message{waiter: w, event: left})
	select {
	case <-w.gone:
		return nil
	case <-ctx.Done():
		return fmt.Errorf("leaving the queue: %w", ctx.Err())
	}
}

func (w *Waiter) send(m message) {
	w.line.queues.mu.Lock()
	defer w.line.queues.mu.Unlock()
	w.line.post(m)
}

// call hands the waiter over to its request.
func (w *Waiter) call(c call) {
	w.state = called
	w.calls <- c
}

// waiting reports whether the waiter is in the view, and wants a turn.
func (w *Waiter) waiting() bool { return w.state == queued && !w.leaving }
