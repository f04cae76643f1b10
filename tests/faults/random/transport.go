package random

import (
	"bufio"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"strconv"
	"sync"
	"time"

	"example.com/zklock/tests/harness"
)

const (
	maxAnswerBytes = 1 << 20
	// maxIdle is well below the time after which a replica closes an idle connection.
	maxIdle = 5 * time.Second
)

// transport is a plain HTTP/1.1 client for one replica. It never repeats a request,
// and it leaves more of the processor to the replicas than net/http's, which hands
// each call between three goroutines.
type transport struct {
	addr string

	mu   sync.Mutex
	idle []*connection // the most recently used is last
}

type connection struct {
	net.Conn
	in   *bufio.Reader
	out  []byte
	used time.Time
}

// send hangs up at the deadline.
func (t *transport) send(r harness.Request, deadline time.Time) (status int, body []byte, err error) {
	c, err := t.take(deadline)
	if err != nil {
		return 0, nil, err
	}
	status, body, reusable, err := c.exchange(t.addr, r, deadline)
	if err == nil && reusable {
		c.used = time.Now()
		t.mu.Lock()
		defer t.mu.Unlock()
		t.idle = append(t.idle, c)
		return status, body, nil
	}
	_ = c.Close()
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		t.closeIdle() // the replica is going away, and each would cost a call
	}
	return status, body, err
}

func (t *transport) take(deadline time.Time) (*connection, error) {
	t.mu.Lock()
	for len(t.idle) > 0 {
		c := t.idle[len(t.idle)-1]
		if t.idle = t.idle[:len(t.idle)-1]; time.Since(c.used) < maxIdle {
			t.mu.Unlock()
			return c, nil
		}
		_ = c.Close()
	}
	t.mu.Unlock()
	conn, err := (&net.Dialer{Deadline: deadline}).Dial("tcp", t.addr)
	if err != nil {
		return nil, err
	}
	return &connection{Conn: conn, in: bufio.NewReader(conn)}, nil
}

func (t *transport) closeIdle() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, c := range t.idle {
		_ = c.Close()
	}
	t.idle = nil
}

func (c *connection) exchange(host string, r harness.Request, deadline time.Time) (status int, body []byte, reusable bool, err error) {
	c.out = c.out[:0]
	put := func(texts ...string) {
		for _, text := range texts {
			c.out = append(c.out, text...)
		}
	}
	put(r.Method, " ", r.Target, " HTTP/1.1\r\nHost: ", host, "\r\n")
	for name, values := range r.Header {
		put(name, ": ", values[0], "\r\n")
	}
	if r.Body != "" {
		put("Content-Length: ", strconv.Itoa(len(r.Body)), "\r\n")
	}
	put("\r\n", r.Body)
	if err := c.SetDeadline(deadline); err != nil {
		return 0, nil, false, err
	}
	if _, err := c.Write(c.out); err != nil {
		return 0, nil, false, err
	}
	response, err := http.ReadResponse(c.in, nil)
	if err != nil {
		return 0, nil, false, err
	}
	defer response.Body.Close()
	body, err = io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes))
	return response.StatusCode, body, !response.Close, err
}
