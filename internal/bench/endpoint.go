package bench

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"strconv"
	"strings"
	"sync"
	"time"

	"example.com/zklock/internal/endpoint"
)

const (
	// RequestTimeout bounds a request, its wait aside.
	RequestTimeout = 15 * time.Second
	// Nothing reads an idle connection, so one that a server or a proxy may have
	// closed by now is dropped instead of being blamed on the service.
	maxIdleTime    = 10 * time.Second
	maxAnswerBytes = 1 << 20
)

// Endpoint speaks HTTP/1.1 to one server over kept-alive connections. Unlike
// net/http's client, it writes and reads on the caller's goroutine, which saves
// two hand-offs a request.
type Endpoint struct {
	addr    string
	base    string // the URL's path, without a final slash
	headers string
	dial    func(ctx context.Context, network, addr string) (net.Conn, error)

	mu   sync.Mutex
	idle map[int][]*conn // by Request.Pool, oldest first; never more than were once in use together
}

type conn struct {
	net.Conn
	in     *bufio.Reader
	out    []byte
	answer bytes.Buffer
	used   time.Time
}

// Request is sent as it is, with no escaping.
type Request struct {
	Method, Path string
	Header       string // whole lines, each ending in CRLF
	Body         string
	Wait         time.Duration // how long the server may block
	Pool         int           // requests share a connection only if this is equal
}

// NewEndpoint connects to nothing yet. The key and the TLS settings are optional.
func NewEndpoint(rawURL, apiKey string, secure *tls.Config) (*Endpoint, error) {
	if rawURL = strings.TrimSpace(rawURL); !strings.Contains(rawURL, "://") {
		rawURL = "http://" + rawURL
	}
	u, err := endpoint.ParseURL(rawURL)
	if err != nil {
		return nil, err
	}
	if err := endpoint.CheckAPIKey(apiKey); err != nil {
		return nil, err
	}
	dialer, port := &net.Dialer{Timeout: RequestTimeout}, "80"
	e := &Endpoint{base: strings.TrimRight(u.EscapedPath(), "/"), headers: "Host: " + u.Host + "\r\n", dial: dialer.DialContext, idle: map[int][]*conn{}}
	if u.Scheme == "https" {
		e.dial, port = (&tls.Dialer{NetDialer: dialer, Config: secure}).DialContext, "443"
	}
	e.addr = net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), port))
	if apiKey != "" {
		e.headers += "Authorization: Bearer " + apiKey + "\r\n"
	}
	return e, nil
}

// Do sends a request and hands the answer to read, which must not keep the body.
func (e *Endpoint) Do(ctx context.Context, r Request, read func(status int, body []byte) error) error {
	c, err := e.take(ctx, r.Pool)
	if err != nil {
		return err
	}
	stop := func() bool { return true }
	if ctx.Done() != nil {
		stop = context.AfterFunc(ctx, func() { _ = c.Close() })
	}
	status, keep, err := e.exchange(c, r)
	if err == nil {
		err = read(status, c.answer.Bytes())
	}
	if !stop() || !keep {
		_ = c.Close()
		return err
	}
	c.used = time.Now()
	e.mu.Lock()
	e.idle[r.Pool] = append(e.idle[r.Pool], c)
	e.mu.Unlock()
	return err
}

func (e *Endpoint) exchange(c *conn, r Request) (status int, keep bool, err error) {
	c.out = c.out[:0]
	for _, part := range [...]string{
		r.Method, " ", e.base, r.Path, " HTTP/1.1\r\n", e.headers, r.Header,
		"Content-Length: ", strconv.Itoa(len(r.Body)), "\r\n\r\n", r.Body,
	} {
		c.out = append(c.out, part...)
	}
	if err := c.SetDeadline(time.Now().Add(r.Wait + RequestTimeout)); err != nil {
		return 0, false, err
	}
	if _, err := c.Write(c.out); err != nil {
		return 0, false, err
	}
	if status, keep, err = c.readAnswer(); err != nil {
		return 0, false, fmt.Errorf("read the answer of %s: %w", e.addr, err)
	}
	return status, keep, nil
}

func (e *Endpoint) take(ctx context.Context, pool int) (*conn, error) {
	e.mu.Lock()
	idle := e.idle[pool]
	for len(idle) > 0 && time.Since(idle[0].used) > maxIdleTime {
		_ = idle[0].Close()
		idle = idle[1:]
	}
	last := len(idle) - 1
	e.idle[pool] = idle[:max(last, 0)]
	if last >= 0 {
		defer e.mu.Unlock()
		return idle[last], nil
	}
	e.mu.Unlock()
	socket, err := e.dial(ctx, "tcp", e.addr)
	if err != nil {
		return nil, err
	}
	return &conn{Conn: socket, in: bufio.NewReaderSize(socket, 2048)}, nil
}

// Close closes the idle connections.
func (e *Endpoint) Close() {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, idle := range e.idle {
		for _, c := range idle {
			_ = c.Close()
		}
	}
	clear(e.idle)
}
