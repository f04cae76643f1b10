package session

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"example.com/zklock/zkstore/internal/hosts"
	"example.com/zklock/zkstore/internal/wire"
)

const maxXid = 1 << 30

// readBufferBytes holds a typical reply, so that one read call fetches it.
const readBufferBytes = 512

// watchXid is above the xids of the requests that somebody waits for.
const watchXid = maxXid + 2

var errHungUp = errors.New("the server hung up")

// conn is a connection that carries one request at a time, and never a ping.
type conn struct {
	servers *hosts.Set
	link    *hosts.Link
	xid     int32
	frames  chan []byte // closed, after err is set, when the connection ends
	err     error
	ended   atomic.Bool

	term  *term // set if it is known to end at the leader of that term
	watch atomic.Pointer[watch]
}

// watch is a node whose deletion somebody wants to hear of.
type watch struct {
	path string
	gone func()
}

func newConn(servers *hosts.Set, link *hosts.Link) *conn {
	// A server pairs a commit with a waiting request by session and xid alone,
	// and other replicas use this session too. Counting from the same number as
	// they do would get us the outcome of their write as that of ours.
	c := &conn{servers: servers, link: link, xid: rand.Int32N(maxXid), frames: make(chan []byte, 1)}
	go c.read()
	return c
}

// read runs until the server hangs up. Only then is the slot free: the server
// counts a connection against its limit until it has closed its own end.
func (c *conn) read() {
	defer close(c.frames)
	defer c.link.Close()
	defer c.ended.Store(true)
	in := bufio.NewReaderSize(c.link, readBufferBytes)
	for greeted := false; ; greeted = true {
		frame, err := wire.ReadFrame(in)
		if err != nil {
			c.err = err
			return
		}
		if greeted && c.notify(frame) {
			continue
		}
		select {
		case c.frames <- frame:
		default:
			c.err = fmt.Errorf("%w: a reply to no request", wire.ErrMalformed)
			return
		}
	}
}

// notify handles a frame that is about the watch, and reports whether it was one.
// Frames come in order, so news of one holder precedes the grant of the next.
func (c *conn) notify(frame []byte) bool {
	reply, err := wire.ParseReply(frame)
	if err != nil || reply.Xid != watchXid && reply.Xid != wire.EventXid {
		return false
	}
	if w := c.watch.Load(); w != nil {
		if reply.Xid == watchXid && errors.Is(reply.Err(), wire.ErrNoNode) || reply.Xid == wire.EventXid && reply.DeletedPath() == w.path {
			w.gone()
		}
	}
	return true
}

// exchange sends a frame and returns the next one. After an error the request
// may yet take effect, and the connection must not be used again.
func (c *conn) exchange(ctx context.Context, request []byte, patience time.Duration) ([]byte, error) {
	sent := time.Now()
	_ = c.link.SetWriteDeadline(sent.Add(patience))
	if _, err := c.link.Write(request); err != nil {
		return nil, fmt.Errorf("%w: %w", errHungUp, err)
	}
	suspicion := time.NewTimer(hosts.Suspicion)
	defer suspicion.Stop()
	var silent chan bool
	for {
		select {
		case frame, open := <-c.frames:
			if !open {
				return nil, fmt.Errorf("%w: %w", errHungUp, c.err)
			}
			return frame, nil
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-suspicion.C:
			silent = make(chan bool, 1)
			go func(verdict chan<- bool) { verdict <- c.servers.Silent(c.link.Host) }(silent)
		case isSilent := <-silent:
			if len(c.frames) == 0 && (isSilent || time.Since(sent) >= patience) {
				c.link.Host.Failed(hosts.ErrStalled)
				return nil, hosts.ErrStalled
			}
			suspicion.Reset(hosts.Suspicion)
		}
	}
}

// call sends the request that build makes, and returns its reply.
func (c *conn) call(ctx context.Context, build func(xid int32) []byte) (wire.Reply, error) {
	c.xid = c.xid%maxXid + 1
	return c.ask(ctx, c.xid, build(c.xid))
}

func (c *conn) authenticate(ctx context.Context, scheme, secret string) error {
	reply, err := c.ask(ctx, wire.AuthXid, wire.Auth(scheme, secret))
	return cmp.Or(err, reply.Err())
}

func (c *conn) ask(ctx context.Context, xid int32, request []byte) (wire.Reply, error) {
	frame, err := c.exchange(ctx, request, hosts.Patience)
	if err != nil {
		return wire.Reply{}, err
	}
	reply, err := wire.ParseReply(frame)
	if err == nil && reply.Xid != xid {
		err = fmt.Errorf("%w: a reply to request %d, not %d", wire.ErrMalformed, reply.Xid, xid)
	}
	return reply, err
}

// detach ends the connection and leaves the session alive.
func (c *conn) detach() {
	_ = c.link.SetDeadline(time.Now().Add(hosts.Patience))
	_ = c.link.CloseWrite()
}

// closeSession ends the session too. Nobody waits for the reply: if the request
// is lost, the session expires by itself.
func (c *conn) closeSession() {
	_ = c.link.SetDeadline(time.Now().Add(hosts.Patience))
	_, _ = c.link.Write(wire.CloseSession(c.xid + 1))
}
