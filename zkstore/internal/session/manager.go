package session

import (
	"context"
	"fmt"
	"time"

	"example.com/zklock/zkstore/internal/hosts"
	"example.com/zklock/zkstore/internal/wire"
)

// Manager makes Sessions. It is safe for concurrent use.
type Manager struct {
	servers *hosts.Set
}

// NewManager makes a Manager on the given servers.
func NewManager(servers *hosts.Set) *Manager { return &Manager{servers: servers} }

// Begin returns a session that owns nothing, with ttl as its timeout.
func (m *Manager) Begin(ttl time.Duration) *Session {
	return &Session{manager: m, creds: Credentials{TTL: ttl}}
}

// Resume returns a session that some replica made earlier.
func (m *Manager) Resume(creds Credentials) *Session {
	return &Session{manager: m, creds: creds}
}

// End closes a session whose only holder is known to be gone for good.
func (m *Manager) End(ctx context.Context, creds Credentials) {
	s := m.Resume(creds)
	if s.connect(ctx) == nil {
		s.Discard()
	}
}

// ClampedError says that the ensemble does not offer the timeout asked for.
type ClampedError struct{ Asked, Given time.Duration }

func (e *ClampedError) Error() string {
	return fmt.Sprintf("ZooKeeper clamped a session timeout of %v to %v", e.Asked, e.Given)
}

// Negotiate returns the timeout that the ensemble gives when asked for ttl.
func (m *Manager) Negotiate(ctx context.Context, ttl time.Duration) (time.Duration, error) {
	c, welcome, err := m.handshake(ctx, Credentials{TTL: ttl}, hosts.Patience, nil)
	if err != nil {
		return 0, err
	}
	c.closeSession()
	return welcome.Timeout, nil
}

// handshake makes one attempt to reach a session, or to create one.
func (m *Manager) handshake(ctx context.Context, creds Credentials, patience time.Duration, avoid []*hosts.Host) (*conn, wire.Welcome, error) {
	link, err := m.servers.Dial(ctx, avoid...)
	if err != nil {
		return nil, wire.Welcome{}, err
	}
	c := newConn(m.servers, link)
	frame, err := c.exchange(ctx, wire.Handshake(creds.ID, creds.Password, creds.TTL), patience)
	var welcome wire.Welcome
	if err == nil {
		welcome, err = wire.ParseWelcome(frame)
	}
	if err != nil {
		// A server in an election, or at its connection limit, just hangs up.
		c.detach()
		if ctx.Err() == nil {
			link.Host.Failed(err)
		}
		return nil, wire.Welcome{}, m.servers.Explain(err)
	}
	link.Host.Worked()
	return c, welcome, nil
}
