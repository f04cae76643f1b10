package harness

import (
	"context"
	"io"
	"net"
	"sync"
	"time"

	"example.com/zklock/internal/ensemble"
)

// relay accepts connections on loopback and hands each to a function.
type relay struct {
	listener net.Listener
	port     int
	cancel   context.CancelFunc
	running  sync.WaitGroup
}

// startRelay calls serve for each connection. The connection is closed when
// serve returns, or when the context given to serve ends.
func startRelay(serve func(ctx context.Context, client net.Conn)) (*relay, error) {
	port, err := ensemble.FreePort()
	if err != nil {
		return nil, err
	}
	// A child that another test forked while FreePort tried the port has a copy
	// of that socket until it has called exec.
	binding, stop := context.WithTimeout(context.Background(), Patience)
	defer stop()
	var listener net.Listener
	if err := Poll(binding, func() (err error) {
		listener, err = net.Listen("tcp", loopback(port))
		return err
	}); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	r := &relay{listener: listener, port: port, cancel: cancel}
	r.running.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			r.running.Go(func() {
				ctx, done := context.WithCancel(ctx)
				defer done()
				closeWith(ctx, client)
				serve(ctx, client)
			})
		}
	})
	return r, nil
}

func (r *relay) close() {
	_ = r.listener.Close()
	r.cancel()
	r.running.Wait()
}

// dial makes a connection that is closed when ctx ends.
func dial(ctx context.Context, addr string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: 5 * time.Second}).DialContext(ctx, "tcp", addr)
	if err == nil {
		closeWith(ctx, conn)
	}
	return conn, err
}

func closeWith(ctx context.Context, conn net.Conn) {
	context.AfterFunc(ctx, func() { _ = conn.Close() })
}

// halfClose tells the other end that nothing more is coming.
func halfClose(conn net.Conn) {
	if tcp, ok := conn.(*net.TCPConn); ok {
		_ = tcp.CloseWrite()
	}
}

// gate stops traffic while it is shut. The zero gate is open.
type gate struct {
	mu     sync.Mutex
	opened chan struct{} // nil while open
}

func (g *gate) shut() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.opened == nil {
		g.opened = make(chan struct{})
	}
}

func (g *gate) open() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.opened != nil {
		close(g.opened)
		g.opened = nil
	}
}

// pass waits for the gate to be open, and is false if ctx ends first.
func (g *gate) pass(ctx context.Context) bool {
	g.mu.Lock()
	opened := g.opened
	g.mu.Unlock()
	if opened == nil {
		return true
	}
	select {
	case <-opened:
		return true
	case <-ctx.Done():
		return false
	}
}

// pump copies through the gate. The end of the stream waits at the gate too,
// as it would in a network that drops every packet.
func (g *gate) pump(ctx context.Context, to net.Conn, from io.Reader) {
	defer halfClose(to)
	buffer := make([]byte, 32<<10)
	for {
		n, readErr := from.Read(buffer)
		if !g.pass(ctx) {
			return
		}
		if _, err := to.Write(buffer[:n]); err != nil || readErr != nil {
			return
		}
	}
}
