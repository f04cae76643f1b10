package session

import (
	"slices"
	"sync"
	"time"

	"example.com/zklock/zkstore/internal/hosts"
)

const (
	// MaxReusableTTL divides sessions between replicas. Up to it, a session stays
	// with the replica that made it, which may reuse it, so no other may close
	// it. Above it, none is reused and whoever releases its holder closes it.
	MaxReusableTTL = time.Minute

	// minTimeLeft, and half the TTL, must remain for a session to be reused.
	minTimeLeft = 750 * time.Millisecond
	maxIdle     = 8192
	// crampedPause is how long nothing new is kept after a server refuses a connection.
	crampedPause = 5 * time.Second
)

// shelf keys the idle sessions. Warm ones have a connection to the leader, and
// cold ones must re-attach.
type shelf struct {
	ttl  time.Duration
	warm bool
}

// pool holds sessions that provably own nothing. Each shelf is first in, first
// out, so that steady use keeps all of them alive.
type pool struct {
	mu           sync.Mutex
	shelves      map[shelf][]*Session
	size         int
	crampedUntil time.Time
}

// Fresh reports whether the session is sure to outlive a write sent now, with
// time to spare.
func (s *Session) Fresh() bool {
	return s.creds.TTL-time.Since(s.confirmed) >= max(s.creds.TTL/2, minTimeLeft)
}

// Warm reports whether the session has a connection known to end at the leader.
func (s *Session) Warm() bool {
	return s.conn != nil && s.conn.term != nil && !s.conn.ended.Load() && !s.conn.link.Host.Stalled()
}

func (s *Session) reusable() bool {
	return s.manager.cfg.Reuse && s.own && s.creds.ID != 0 && !s.spoiled && !s.lapsed && s.creds.TTL <= MaxReusableTTL
}

// Park sets the session aside between requests, and reports whether it may be
// used again. Only a connection to the leader stays open.
func (s *Session) Park() bool {
	usable := s.reusable()
	if !usable || !s.Warm() {
		s.Detach()
	}
	return usable
}

// Overdue reports whether a TTL has passed since the last touch made here.
func (s *Session) Overdue() bool { return time.Since(s.confirmed) > s.creds.TTL }

// put takes over a parked session, unless the pool is full.
func (p *pool) put(s *Session) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.size >= maxIdle {
		return false
	}
	key := shelf{s.creds.TTL, s.conn != nil}
	p.shelves[key] = append(p.shelves[key], s)
	p.size++
	return true
}

// take returns a session that is fit for a grant, or nil.
func (p *pool) take(key shelf) *Session {
	for {
		p.mu.Lock()
		stock := p.shelves[key]
		if len(stock) == 0 {
			p.mu.Unlock()
			return nil
		}
		s := stock[0]
		stock[0], p.shelves[key] = nil, stock[1:]
		p.size--
		p.mu.Unlock()

		if s.Fresh() && s.Warm() == key.warm {
			return s
		}
		s.close()
	}
}

// prune closes the sessions for which drop is true.
func (p *pool) prune(drop func(*Session) bool) {
	var dropped []*Session
	p.mu.Lock()
	for key, stock := range p.shelves {
		stock = slices.DeleteFunc(stock, func(s *Session) bool {
			if drop(s) {
				dropped = append(dropped, s)
				return true
			}
			return false
		})
		if p.shelves[key] = stock; len(stock) == 0 {
			delete(p.shelves, key)
		}
	}
	p.size -= len(dropped)
	p.mu.Unlock()
	for _, s := range dropped {
		s.close()
	}
}

// Sweep closes the idle sessions that have gone stale. Call it about once a second.
func (m *Manager) Sweep() { m.pool.prune(func(s *Session) bool { return !s.Fresh() }) }

// roomAt reports whether one more connection may be kept at the leader. Most
// of a small budget stays free, as replicas behind one address share a limit.
func (m *Manager) roomAt(leader *term) bool {
	if leader == nil {
		return false
	}
	open, budget := leader.host.Conns()
	return open < budget-max(36, budget/8) && !m.Cramped()
}

// Cramped reports whether the leader has lately refused a connection, so that
// kept ones should be given up.
func (m *Manager) Cramped() bool {
	m.pool.mu.Lock()
	defer m.pool.mu.Unlock()
	return time.Now().Before(m.pool.crampedUntil)
}

// refused makes room at a server that hung up on a new session, in case its
// limit is below our budget and kept connections have used it up.
func (m *Manager) refused(host *hosts.Host) {
	if open, _ := host.Conns(); open < 8 {
		return // an election, more likely
	}
	m.pool.mu.Lock()
	m.pool.crampedUntil = time.Now().Add(crampedPause)
	m.pool.mu.Unlock()
	m.pool.prune(func(s *Session) bool { return s.conn != nil && s.conn.link.Host == host })
}
