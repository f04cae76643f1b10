package session

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"example.com/zklock/zkstore/internal/hosts"
	"example.com/zklock/zkstore/internal/wire"
)

// Config is a Manager's settings.
type Config struct {
	Reuse  bool   // keep sessions and their connections for later grants
	Digest string // user:password, or "" not to authenticate
	Log    zerolog.Logger
}

// Manager makes Sessions. It is safe for concurrent use.
type Manager struct {
	cfg        Config
	servers    *hosts.Set
	life       context.Context
	leadership leadership
	pool       pool

	created, reused, reattached atomic.Uint64
}

// NewManager makes a Manager whose background work ends with life.
func NewManager(life context.Context, servers *hosts.Set, cfg Config) *Manager {
	return &Manager{cfg: cfg, servers: servers, life: life, pool: pool{shelves: map[shelf][]*Session{}}}
}

// Close ends the idle sessions.
func (m *Manager) Close() { m.pool.prune(func(*Session) bool { return true }) }

// Begin returns a session that owns nothing, with ttl as its timeout.
func (m *Manager) Begin(ttl time.Duration) *Session {
	fresh := &Session{manager: m, creds: Credentials{TTL: ttl}, own: true}
	if !m.cfg.Reuse || ttl > MaxReusableTTL {
		return fresh
	}
	s := m.pool.take(shelf{ttl, true})
	if s == nil {
		// A cold session can never become warm, so a new one is worth its two
		// writes whenever it could stay connected to the leader.
		if leader := m.leader(); m.roomAt(leader) {
			fresh.aim = leader
			return fresh
		}
		if s = m.pool.take(shelf{ttl, false}); s == nil {
			return fresh
		}
	}
	m.reused.Add(1)
	return s
}

// Resume returns a session that some replica made earlier.
func (m *Manager) Resume(creds Credentials) *Session {
	return &Session{manager: m, creds: creds}
}

// End closes a session whose only holder is known to be gone for good. Its TTL
// must be above MaxReusableTTL.
func (m *Manager) End(ctx context.Context, creds Credentials) {
	s := m.Resume(creds)
	if s.connect(ctx) == nil {
		s.close()
	}
}

// Stats counts sessions since the start.
type Stats struct {
	Created, Reused, Reattached uint64
	Idle                        int
	LeaderKnown                 bool
}

// Stats returns the present counts.
func (m *Manager) Stats() Stats {
	stats := Stats{Created: m.created.Load(), Reused: m.reused.Load(), Reattached: m.reattached.Load()}
	m.pool.mu.Lock()
	stats.Idle = m.pool.size
	m.pool.mu.Unlock()
	m.leadership.mu.Lock()
	stats.LeaderKnown = m.leadership.term != nil
	m.leadership.mu.Unlock()
	return stats
}

// ClampedError says that the ensemble does not offer the timeout asked for.
type ClampedError struct{ Asked, Given time.Duration }

func (e *ClampedError) Error() string {
	return fmt.Sprintf("ZooKeeper clamped a session timeout of %v to %v", e.Asked, e.Given)
}

// Negotiate returns the timeout that the ensemble gives when asked for ttl.
func (m *Manager) Negotiate(ctx context.Context, ttl time.Duration) (time.Duration, error) {
	for {
		c, welcome, err := m.handshake(ctx, Credentials{TTL: ttl}, hosts.Patience, hosts.Choice{})
		if err == nil {
			c.closeSession()
		}
		if err == nil || ctx.Err() != nil {
			return welcome.Timeout, err
		}
	}
}

// handshake makes one attempt to reach a session, or to create one.
func (m *Manager) handshake(ctx context.Context, creds Credentials, patience time.Duration, choice hosts.Choice) (*conn, wire.Welcome, error) {
	link, err := m.servers.Dial(ctx, choice)
	if err != nil {
		return nil, wire.Welcome{}, err
	}
	c := newConn(m.servers, link)
	frame, err := c.exchange(ctx, wire.Handshake(creds.ID, creds.Password, creds.TTL), patience)
	var welcome wire.Welcome
	if err == nil {
		welcome, err = wire.ParseWelcome(frame)
	}
	if err == nil && welcome.ID != 0 && m.cfg.Digest != "" {
		err = c.authenticate(ctx, "digest", m.cfg.Digest)
	}
	if err != nil {
		// A server in an election, or at its connection limit, just hangs up.
		c.detach()
		if ctx.Err() == nil {
			link.Host.Failed(err)
		}
		if errors.Is(err, errHungUp) && (creds.ID == 0 || len(m.servers.Hosts()) == 1) {
			m.refused(link.Host)
		}
		return nil, wire.Welcome{}, m.servers.Explain(err)
	}
	link.Host.Worked()
	return c, welcome, nil
}
