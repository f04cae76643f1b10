// Package replica runs a replica's own ZooKeeper sessions, which it keeps alive
// and which die with it. It wraps go-zookeeper with what that library lacks:
// deadlines, fresh DNS, and a quick exit from a server that has gone silent.
//
// Reads may be stale. They never go back in time, even across reconnections and
// expiry, so a read after a Barrier is current as of that barrier. A watch event
// gives no such assurance: after a reconnection, a read may predate it.
package replica

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-zookeeper/zk"
	"github.com/rs/zerolog"

	"example.com/zklock/zkstore/internal/hosts"
	"example.com/zklock/zkstore/internal/wire"
)

const (
	// maxCalls bounds the calls inside go-zookeeper, which cannot be cancelled.
	maxCalls = 512
	// sendBufferBytes holds our largest request, a batch of watches to restore.
	sendBufferBytes = 256 << 10
)

// Conn is one replica session, replaced by a new one if it expires.
type Conn struct {
	zk      *zk.Conn
	servers *hosts.Set
	log     zerolog.Logger
	calls   chan struct{} // one element for each call inside go-zookeeper
	known   chan struct{} // closed once the library has our credentials, if we have any
	seen    atomic.Int64  // the zxid named in the latest handshake
	life    context.Context
	end     context.CancelFunc

	mu      sync.Mutex
	up      chan struct{} // closed while there is a session on a connection
	isUp    bool
	socket  *socket           // the latest
	expiry  chan struct{}     // of the present session
	watches map[string]*Watch // by path, until they fire
}

// Open starts connecting, and keeps at it until Close. digest is user:password,
// or "" not to authenticate.
func Open(servers *hosts.Set, timeout time.Duration, digest string, log zerolog.Logger) (*Conn, error) {
	c := &Conn{
		servers: servers, log: log, calls: make(chan struct{}, maxCalls),
		known: make(chan struct{}), up: make(chan struct{}), expiry: make(chan struct{}), watches: map[string]*Watch{},
	}
	c.life, c.end = context.WithCancel(context.Background())
	var err error
	c.zk, _, err = zk.Connect([]string{anyServer}, timeout,
		zk.WithHostProvider(provider{c.life}), zk.WithDialer(c.dial), zk.WithEventCallback(c.onEvent),
		zk.WithLogger(libraryLog{log}), zk.WithMaxConnBufferSize(sendBufferBytes))
	if err != nil {
		c.end()
		return nil, err
	}
	go c.watchdog()
	go c.authenticate(digest)
	return c, nil
}

// authenticate succeeds once. After that the library sends the credentials
// first on every connection.
func (c *Conn) authenticate(digest string) {
	for digest != "" && c.life.Err() == nil && c.zk.AddAuth("digest", []byte(digest)) != nil {
		time.Sleep(watchdogInterval)
	}
	close(c.known)
}

// SeenZxid is the last zxid that the session had seen when it last reconnected.
func (c *Conn) SeenZxid() int64 { return c.seen.Load() }

// Close ends the session.
func (c *Conn) Close() {
	if !c.Connected() {
		c.end()
	}
	c.zk.Close()
	c.end()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.socket != nil {
		_ = c.socket.Close()
	}
}

// Connected reports whether the session has a connection.
func (c *Conn) Connected() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.isUp
}

// onEvent runs on go-zookeeper's own goroutines, and must not block. Unlike
// the library's channel, it misses no event.
func (c *Conn) onEvent(event zk.Event) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if event.Type != zk.EventSession {
		c.fire(event) // after an expiry, every watch gets an event
		return
	}
	if event.State == zk.StateExpired {
		c.log.Warn().Msg("the replica's ZooKeeper session expired; opening another")
		close(c.expiry)
		c.expiry = make(chan struct{})
	}
	switch isUp := event.State == zk.StateHasSession; {
	case isUp && !c.isUp:
		c.isUp, c.socket.greeted = true, true
		c.socket.Host.Worked()
		c.socket.restoring.Store(len(c.watches) > 0)
		close(c.up)
	case !isUp && c.isUp:
		c.isUp, c.up = false, make(chan struct{})
	}
}

// call runs f, which uses go-zookeeper, and stops waiting for it when ctx ends.
// It returns wire.ErrLost if f began and no reply came.
func call[T any](ctx context.Context, c *Conn, f func() (T, error)) (T, error) {
	if err := c.admit(ctx); err != nil {
		var none T
		return none, err
	}
	return run(ctx, c, f)
}

// run is the part of call that follows admit.
func run[T any](ctx context.Context, c *Conn, f func() (T, error)) (T, error) {
	var none T
	type result struct {
		value T
		err   error
	}
	done := make(chan result, 1)
	go func() {
		value, err := f()
		<-c.calls
		done <- result{value, err}
	}()
	select {
	case r := <-done:
		return r.value, translate(r.err)
	case <-ctx.Done():
		return none, fmt.Errorf("%w: %w", wire.ErrLost, ctx.Err())
	}
}

// admit waits for a connection and for room, so that an outage queues nothing
// inside go-zookeeper.
func (c *Conn) admit(ctx context.Context) error {
	c.mu.Lock()
	up := c.up
	c.mu.Unlock()
	for _, ready := range [...]chan struct{}{up, c.known} {
		select {
		case <-ready:
		case <-c.life.Done():
		case <-ctx.Done():
		}
	}
	if err := errors.Join(ctx.Err(), c.life.Err()); err != nil {
		return c.servers.Explain(err)
	}
	select {
	case c.calls <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// repeat is call for an f that is safe to repeat when its reply is lost.
func repeat[T any](ctx context.Context, c *Conn, f func() (T, error)) (T, error) {
	for {
		value, err := call(ctx, c, f)
		if !errors.Is(err, wire.ErrLost) || ctx.Err() != nil {
			return value, err
		}
		time.Sleep(5 * time.Millisecond) // for the library to notice that it is disconnected
	}
}

var verdicts = map[error]wire.Code{
	zk.ErrNoNode:     wire.ErrNoNode,
	zk.ErrNoAuth:     wire.ErrNoAuth,
	zk.ErrBadVersion: wire.ErrBadVersion,
	zk.ErrNodeExists: wire.ErrNodeExists,
	zk.ErrNotEmpty:   wire.ErrNotEmpty,
}

func translate(err error) error {
	if err == nil {
		return nil
	}
	for theirs, ours := range verdicts {
		if errors.Is(err, theirs) {
			return ours
		}
	}
	return fmt.Errorf("%w: %s", wire.ErrLost, err.Error())
}

type libraryLog struct{ log zerolog.Logger }

func (l libraryLog) Printf(format string, args ...any) {
	l.log.Debug().Msgf("go-zookeeper: "+format, args...)
}
