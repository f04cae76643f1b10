package replica

import (
	"context"
	"time"

	"github.com/go-zookeeper/zk"
)

// armTimeout bounds the setting of a watch, which outlives the caller that began it.
const armTimeout = 5 * time.Second

// Watch is a child watch, shared by everyone who asks for its path. go-zookeeper
// cannot remove a watch, so sharing is what keeps those who leave from leaking.
// It costs no goroutine, and ends no later than its node.
type Watch struct {
	// Children is the node's listing, which holds until Fired. It is shared.
	Children []string
	// Fired is closed when the children change, the node is deleted, or the
	// session expires.
	Fired chan struct{}
	// Deleted may be read after Fired.
	Deleted bool

	armed chan struct{} // closed once Children or err is set
	err   error
}

// Watch returns the watch on path, or wire.ErrNoNode if at some recent time
// there was no such node.
func (c *Conn) Watch(ctx context.Context, path string) (*Watch, error) {
	c.mu.Lock()
	w := c.watches[path]
	if w == nil {
		// Registered before it is set, so that its event cannot be missed.
		w = &Watch{Fired: make(chan struct{}), armed: make(chan struct{})}
		c.watches[path] = w
		go c.arm(path, w)
	}
	c.mu.Unlock()
	select {
	case <-w.armed:
		return w, w.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (c *Conn) arm(path string, w *Watch) {
	defer close(w.armed)
	ctx, cancel := context.WithTimeout(c.life, armTimeout)
	defer cancel()
	w.Children, w.err = repeat(ctx, c, func() ([]string, error) {
		children, _, _, err := c.zk.ChildrenW(path) // the event reaches onEvent too
		return children, err
	})
	c.mu.Lock()
	defer c.mu.Unlock()
	if w.err != nil && c.watches[path] == w {
		delete(c.watches, path)
	}
}

// fire ends the watch that an event is about. c.mu is held.
func (c *Conn) fire(event zk.Event) {
	if w := c.watches[event.Path]; w != nil {
		delete(c.watches, event.Path)
		w.Deleted = event.Type == zk.EventNodeDeleted
		close(w.Fired)
	}
}

// Expiry returns a channel that is closed when the present session is found to
// have expired, with all of its ephemeral nodes.
func (c *Conn) Expiry() <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.expiry
}
