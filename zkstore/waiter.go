package zkstore

import (
	"context"
	"errors"
	"fmt"
	"path"
	"time"

	"example.com/zklock/internal/lock"
	"example.com/zklock/zkstore/internal/wire"
)

// seqLimit is where a queue stops taking newcomers. ZooKeeper's counter turns
// negative at 2³¹, and starts again only in a new container.
const seqLimit = 1<<31 - 1<<24

// pathOverheadBytes covers what a waiter's path has beside its container and
// stem, and its length in a transaction.
const pathOverheadBytes = len("/w-") + 10 + 4

// waiter is one request's place in a queue. Its node belongs to a replica
// session, so waiting costs no connection and no lease time.
type waiter struct {
	store *Store
	req   lock.Request
	line  *line
	seat  *seat
	stem  string

	node     node            // its id is "" until the node is known to exist
	sent     <-chan struct{} // closed when the create is out of our hands; nil if there is no node
	expiry   <-chan struct{} // of the node's session
	granted  bool
	doubtful bool // the reply to a grant was lost
}

func (s *Store) newWaiter(req lock.Request) (*waiter, error) {
	dir, stem := s.tree.dir(req.Name), newStem(req)
	seat, err := s.lobby.take(len(dir) + len(stem) + pathOverheadBytes)
	if err != nil {
		return nil, err
	}
	return &waiter{store: s, req: req, line: s.lines.enter(dir), seat: seat, stem: stem}, nil
}

// join creates the waiter's node.
func (w *waiter) join(caller context.Context) error {
	if err := w.store.admit(caller, &w.store.acquires, w.req.Wait > 0); err != nil {
		return err
	}
	defer w.store.acquires.leave()
	ctx, cancel := w.store.uninterrupted(caller)
	defer cancel()
	conn := w.seat.room.conn
	data := record{Owner: w.req.Owner, Principal: w.req.Principal, AtMillis: time.Now().UnixMilli()}.encode()

	w.expiry = conn.Expiry()
	created, sent, err := conn.CreateSequential(ctx, w.line.dir+"/w-"+w.stem, data, w.store.acl)
	switch {
	case err == nil:
		w.sent = sent
		w.node, err = parseNode(path.Base(created))
	case errors.Is(err, wire.ErrLost):
		w.sent = sent
		err = w.locate(ctx)
	}
	if errors.Is(err, wire.ErrNoNode) {
		w.sent = nil
		return errAgain
	}
	if err == nil && !w.line.numbered(w.node.seq) {
		return outOfNumbers(w.req.Name)
	}
	return err
}

// locate settles a create whose reply was lost. A barrier on the same session
// is ordered after the create, or else makes ZooKeeper reject it.
func (w *waiter) locate(ctx context.Context) (err error) {
	select {
	case <-w.sent:
	case <-ctx.Done():
		return ctx.Err()
	}
	conn := w.seat.room.conn
	if err := conn.Barrier(ctx, w.store.tree.root); err != nil {
		return err
	}
	w.node, err = findStem(ctx, conn, w.line.dir, w.stem)
	return err
}

// leave gives up the place, and returns nil once it is certainly gone. Unlike a
// holder, a waiter node never expires by itself while this replica lives, so
// the removal goes on after ctx ends, for as long as it takes.
func (w *waiter) leave(ctx context.Context) error {
	s := w.store
	done := make(chan struct{})
	finish := func() {
		s.lines.exit(w.line)
		w.seat.free()
		close(done)
	}
	if w.granted || w.sent == nil {
		finish()
		return nil
	}
	go func() {
		defer finish()
		for attempt := 0; w.removeNode() != nil; attempt++ {
			if pause(s.life, attempt) != nil {
				return // the session is closing, and takes the node with it
			}
		}
	}()
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return fmt.Errorf("leaving the queue: %w", ctx.Err())
	}
}

// removeNode also fences a grant in flight, which has to delete the same node.
func (w *waiter) removeNode() error {
	s, dir := w.store, w.line.dir
	ctx, cancel := s.step()
	defer cancel()
	var err error
	if w.node.id == "" {
		err = w.locate(ctx)
	}
	if err == nil {
		err = s.remove(ctx, s.conn, dir, w.node, wire.AnyVersion, true)
	}
	switch {
	case err == nil:
		w.line.deleted(w.node.asHolder())
	case !errors.Is(err, wire.ErrNoNode):
		return err
	case w.doubtful:
		s.undoLater(dir, w.stem, w.req.TTL)
	}
	return nil
}

// numbersLeft reads a container's counter, which its Stat shows only as twice
// the children ever created, less those that remain, in 32 bits.
func numbersLeft(container wire.Stat) bool {
	return (int64(uint32(container.Cversion))+int64(container.NumChildren))/2 < seqLimit
}

func outOfNumbers(name lock.Name) error {
	return lock.Errorf(lock.Overloaded,
		"the queue of %q has used up ZooKeeper's sequence numbers; try again when its present holders and waiters have gone", name)
}
