package server

import (
	"container/list"
	"crypto/tls"
	"net"
	"net/http"
	"sync"
	"sync/atomic"

	"example.com/zklock/internal/capacity"
)

// connLimiter is a listener that bounds the connections of one http.Server,
// whose ConnState hook must be track.
//
// At the limit, a new connection replaces the one that has been idle longest, so
// that idle connections cannot keep a renewal out. If none is idle, the new one
// waits, and later ones queue behind it in the kernel's backlog.
type connLimiter struct {
	net.Listener
	limits  capacity.Limits
	evicted atomic.Uint64

	mu      sync.Mutex
	changed sync.Cond
	closed  bool
	open    map[net.Conn]*list.Element // This maps to the connection's element of idle, or to nil if it is busy.
	idle    list.List                  // of net.Conn, oldest first
}

func limitConns(inner net.Listener, limits capacity.Limits) *connLimiter {
	l := &connLimiter{Listener: inner, limits: limits, open: map[net.Conn]*list.Element{}}
	l.changed.L = &l.mu
	return l
}

func (l *connLimiter) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for len(l.open) >= l.limits.Connections {
		if l.closed {
			_ = conn.Close()
			return nil, net.ErrClosed
		}
		if l.idle.Len() == 0 {
			l.changed.Wait()
			continue
		}
		oldest := l.idle.Remove(l.idle.Front()).(net.Conn)
		delete(l.open, oldest)
		l.evicted.Add(1)
		_ = oldest.Close()
	}
	l.open[conn] = nil
	return conn, nil
}

func (l *connLimiter) Close() error {
	l.mu.Lock()
	l.closed = true
	l.mu.Unlock()
	l.changed.Broadcast()
	return l.Listener.Close()
}

func (l *connLimiter) track(conn net.Conn, state http.ConnState) {
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	idleEntry, known := l.open[conn]
	if !known {
		return // Accept has evicted it.
	}
	if idleEntry != nil {
		l.idle.Remove(idleEntry)
	}
	switch state {
	case http.StateNew, http.StateActive:
		l.open[conn] = nil
		return
	case http.StateIdle:
		l.open[conn] = l.idle.PushBack(conn)
	case http.StateClosed, http.StateHijacked:
		delete(l.open, conn)
	}
	l.changed.Signal()
}

// AdmitsWait implements handlers.Capacity.
func (l *connLimiter) AdmitsWait() bool { return l.busy() <= l.limits.BusyForWaits() }

// AdmitsGrant implements handlers.Capacity.
func (l *connLimiter) AdmitsGrant() bool { return l.busy() <= l.limits.BusyForGrants() }

// AdmitsIdle implements handlers.Capacity.
func (l *connLimiter) AdmitsIdle() bool { return l.count() <= l.limits.BusyForWaits() }

// busy counts the connections that a new one cannot displace.
func (l *connLimiter) busy() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.open) - l.idle.Len()
}

func (l *connLimiter) count() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.open)
}
