package session

import (
	"bufio"
	"context"
	"fmt"
	"time"

	"example.com/zklock/zkstore/internal/hosts"
	"example.com/zklock/zkstore/internal/wire"
)

// readBufferBytes holds a typical reply, so that one read call fetches it.
const readBufferBytes = 512

// conn is a connection that carries one request at a time, and never a ping.
type conn struct {
	servers *hosts.Set
	link    *hosts.Link
	xid     int32
	frames  chan []byte // closed, after err is set, when the connection ends
	err     error
}

func newConn(servers *hosts.Set, link *hosts.Link) *conn {
	c := &conn{servers: servers, link: link, frames: make(chan []byte, 1)}
	go c.read()
	return c
}

// read runs until the server hangs up. Only then is the slot free: the server
// counts a connection against its limit until it has closed its own end.
func (c *conn) read() {
	defer close(c.frames)
	defer c.link.Close()
	in := bufio.NewReaderSize(c.link, readBufferBytes)
	for {
		frame, err := wire.ReadFrame(in)
		if err != nil {
			c.err = err
			return
		}
		select {
		case c.frames <- frame:
		default:
			c.err = fmt.Errorf("%w: a reply to no request", wire.ErrMalformed)
			return
		}
	}
}

// exchange sends a frame and returns the next one. After an error the request
// may yet take effect, and the connection must not be used again.
func (c *conn) exchange(ctx context.Context, request []byte, patience time.Duration) ([]byte, error) {
	sent := time.Now()
	_ = c.link.SetWriteDeadline(sent.Add(patience))
	if _, err := c.link.Write(request); err != nil {
		return nil, err
	}
	suspicion := time.NewTimer(hosts.Suspicion)
	defer suspicion.Stop()
	silent := make(chan bool, 1)
	for {
		select {
		case frame, open := <-c.frames:
			if !open {
				return nil, fmt.Errorf("the server hung up: %w", c.err)
			}
			return frame, nil
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-suspicion.C:
			go func() { silent <- c.servers.Silent(c.link.Host) }()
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
	c.xid = c.xid%(1<<30) + 1
	frame, err := c.exchange(ctx, build(c.xid), hosts.Patience)
	if err != nil {
		return wire.Reply{}, err
	}
	reply, err := wire.ParseReply(frame)
	if err == nil && reply.Xid != c.xid {
		err = fmt.Errorf("%w: a reply to request %d, not %d", wire.ErrMalformed, reply.Xid, c.xid)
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
