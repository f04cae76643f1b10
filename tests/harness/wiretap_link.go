package harness

import (
	"bufio"
	"context"
	"encoding/binary"
	"net"
	"sync"
)

// tappedLink is one connection through a Wiretap.
type tappedLink struct {
	cut context.CancelFunc

	mu       sync.Mutex
	awaiting map[int32]*Trap // by the xid of the reply; nil once the server has hung up
}

func (w *Wiretap) carry(ctx context.Context, client net.Conn, addr string) {
	if w.refusing.Load() || !w.entrance.pass(ctx) {
		return
	}
	ctx, cut := context.WithCancel(ctx)
	defer cut()
	closeWith(ctx, client)
	if !pause(ctx, 2*w.delay()) { // the TCP handshake
		return
	}
	server, err := dial(ctx, addr)
	if err != nil {
		return
	}
	link := &tappedLink{cut: cut, awaiting: map[int32]*Trap{}}
	w.mu.Lock()
	w.links[link] = struct{}{}
	w.mu.Unlock()
	defer func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		delete(w.links, link)
	}()

	requests := bufio.NewReader(w.delayed(ctx, client))
	replies := bufio.NewReader(w.delayed(ctx, server))
	first, err := requests.Peek(4)
	if err != nil {
		return
	}
	var both sync.WaitGroup
	defer both.Wait()
	if binary.BigEndian.Uint32(first) > maxFrameBytes { // a four-letter word
		var open gate
		both.Go(func() { open.pump(ctx, server, requests) })
		open.pump(ctx, client, replies)
		return
	}
	both.Go(func() { link.forwardRequests(ctx, server, requests, w.claim) })
	link.forwardReplies(ctx, client, replies)
}

// forwardRequests copies the handshake, and then each request that its trap lets through.
func (l *tappedLink) forwardRequests(ctx context.Context, server net.Conn, requests *bufio.Reader, claim func(request []byte) *Trap) {
	defer halfClose(server)
	var held []*Trap
	for handshake := true; ; handshake = false {
		request, err := readFrame(requests)
		if err != nil {
			break
		}
		var trap *Trap
		if !handshake {
			trap = claim(request)
		}
		if trap != nil {
			l.expect(request, trap)
		}
		if trap != nil && trap.does == holdRequest {
			held = append(held, trap)
			if !trap.spring(ctx) {
				return
			}
		}
		if _, err := server.Write(request); err != nil {
			return
		}
	}
	// A server that saw the stream end would send no answer.
	for _, trap := range held {
		<-trap.settled
	}
}

// forwardReplies copies the handshake, and then each reply that its trap lets through.
// It reads on after the replica has hung up.
func (l *tappedLink) forwardReplies(ctx context.Context, client net.Conn, replies *bufio.Reader) {
	defer halfClose(client)
	defer l.expectNoMore()
	for handshake := true; ; handshake = false {
		reply, err := readFrame(replies)
		if err != nil {
			return
		}
		if !handshake && !l.admitReply(ctx, reply) {
			l.cut()
			return
		}
		_, _ = client.Write(reply)
	}
}

// expect notes the trap of a request, for its reply.
func (l *tappedLink) expect(request []byte, trap *Trap) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.awaiting == nil {
		close(trap.settled)
		return
	}
	l.awaiting[frameID(request)] = trap
}

func (l *tappedLink) expectNoMore() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, trap := range l.awaiting {
		close(trap.settled)
	}
	l.awaiting = nil
}

func (l *tappedLink) admitReply(ctx context.Context, reply []byte) bool {
	l.mu.Lock()
	trap := l.awaiting[frameID(reply)]
	delete(l.awaiting, frameID(reply))
	l.mu.Unlock()
	if trap == nil {
		return true
	}
	close(trap.settled)
	return trap.does == holdRequest || trap.spring(ctx)
}
