// Package session runs lease sessions: ZooKeeper sessions whose timeout is a
// lease's TTL, which are never pinged, and which outlive their connection and
// the replica that made them.
//
// A lease may start only with a touch that the leader saw. A follower reports
// touches later and unacknowledged, and a write that it forwards touches
// nothing. So Write always begins with a touch that goes through the leader
// (creating the session, or re-attaching to it) and follows it with a quorum
// write on the same connection, which proves that this leader still led.
package session

import (
	"context"
	"errors"
	"fmt"
	"time"

	"example.com/zklock/zkstore/internal/hosts"
	"example.com/zklock/zkstore/internal/wire"
)

var (
	// ErrLost marks a request that got no usable reply. If it was a write it
	// may have been applied, or may be applied yet.
	ErrLost = errors.New("no reply from ZooKeeper")
	// ErrRefused marks a re-attach that a server turned down. It is only one
	// leader's opinion, and that leader may have been deposed.
	ErrRefused = errors.New("ZooKeeper does not know the lease's session")
)

// Credentials let any replica re-attach to a session.
type Credentials struct {
	ID       int64
	Password []byte
	TTL      time.Duration
}

// Session is one request's use of a lease session. It is not safe for
// concurrent use, and ends with Detach or Discard.
type Session struct {
	manager *Manager
	creds   Credentials // ID is 0 until the session exists
	conn    *conn       // nil while detached

	touched   time.Time // when the handshake on conn began
	confirmed time.Time // when the last touch known to have counted began; zero if unknown
	lapsed    bool      // a whole TTL once passed with no confirmed touch
	unsettled bool      // a write of ours may still be on its way
}

// Commit is a write that a quorum stored.
type Commit struct {
	Zxid    int64
	Results []wire.Result
}

// Write makes a confirmed touch, and then applies the steps that build returns.
//
// An *wire.OpError is a quorum write too: nothing changed, but the touch counts
// and reads on this session are now current. ErrLost leaves the outcome unknown.
// After any other error nothing was sent.
func (s *Session) Write(ctx context.Context, build func(Credentials) []wire.Op) (Commit, error) {
	if err := ctx.Err(); err != nil {
		return Commit{}, err
	}
	if s.conn == nil {
		if err := s.connect(ctx); err != nil {
			return Commit{}, err
		}
	}
	ops := build(s.creds)
	reply, err := s.conn.call(ctx, func(xid int32) []byte { return wire.Multi(xid, ops) })
	var results []wire.Result
	if err == nil {
		results, err = reply.Results(len(ops))
	}
	if err != nil && !aboutTheTree(err) {
		s.unsettled = true
		return Commit{}, s.lost(err)
	}
	s.confirm()
	return Commit{Zxid: reply.Zxid, Results: results}, err
}

// aboutTheTree tells a verdict on the steps from trouble with the session.
func aboutTheTree(err error) bool {
	failed, ok := errors.AsType[*wire.OpError](err)
	if !ok {
		return false
	}
	switch failed.Code {
	case wire.ErrNoNode, wire.ErrNodeExists, wire.ErrNotEmpty, wire.ErrNoAuth:
		return true
	}
	return false
}

// confirm records that the latest touch counted. A touch that arrives just as
// the session expires can succeed and the session still die, so it counts only
// if it was answered within the time that the previous one bought.
func (s *Session) confirm() {
	if !s.confirmed.IsZero() && time.Since(s.confirmed) >= s.creds.TTL {
		s.lapsed = true
	}
	s.confirmed = s.touched
}

// LeaseStart returns a time from which the session lasts for at least its TTL.
// It reports false if the session may have expired instead.
func (s *Session) LeaseStart() (time.Time, bool) { return s.confirmed, !s.lapsed }

// Children lists a node. It is current as of the preceding Write.
func (s *Session) Children(ctx context.Context, path string) ([]string, wire.Stat, error) {
	reply, err := s.read(ctx, func(xid int32) []byte { return wire.GetChildren(xid, path, false) })
	if err != nil {
		return nil, wire.Stat{}, err
	}
	return reply.Children()
}

// Get reads a node. It is current as of the preceding Write.
func (s *Session) Get(ctx context.Context, path string) ([]byte, wire.Stat, error) {
	reply, err := s.read(ctx, func(xid int32) []byte { return wire.GetData(xid, path) })
	if err != nil {
		return nil, wire.Stat{}, err
	}
	return reply.Data()
}

func (s *Session) read(ctx context.Context, build func(xid int32) []byte) (wire.Reply, error) {
	if s.conn == nil {
		return wire.Reply{}, ErrLost // another server would not be current
	}
	reply, err := s.conn.call(ctx, build)
	if err != nil {
		return wire.Reply{}, s.lost(err)
	}
	return reply, nil
}

func (s *Session) lost(cause error) error {
	addr := s.conn.link.Host.Addr
	s.Detach()
	return fmt.Errorf("%w at %s: %s", ErrLost, addr, cause.Error())
}

// Detach drops the connection. The session lives on until its TTL runs out.
func (s *Session) Detach() {
	if s.conn != nil {
		s.conn.detach()
		s.conn = nil
	}
}

// Discard ends a session that the caller knows to own nothing. Closing skips
// every check, so one with a write unaccounted for is left to expire instead.
func (s *Session) Discard() {
	if s.conn != nil && !s.unsettled {
		s.conn.closeSession()
		s.conn = nil
	}
	s.Detach()
}

// connect creates the session or re-attaches to it, on any server that will.
func (s *Session) connect(ctx context.Context) error {
	servers := s.manager.servers
	var clampers []*hosts.Host
	for patience := hosts.Patience / 2; ; patience = hosts.Patience {
		began := time.Now()
		c, welcome, err := s.manager.handshake(ctx, s.creds, patience, clampers)
		switch {
		case err != nil && ctx.Err() != nil:
			return err
		case err != nil:
			continue
		case welcome.ID == 0:
			c.detach()
			return ErrRefused
		case welcome.Timeout != s.creds.TTL:
			// On a re-attach this has changed the lease's length, and only
			// a server that takes the TTL can restore it.
			if s.creds.ID == 0 {
				c.closeSession()
			} else {
				c.detach()
			}
			if clampers = append(clampers, c.link.Host); s.creds.ID == 0 || len(clampers) == len(servers.Hosts()) {
				return &ClampedError{Asked: s.creds.TTL, Given: welcome.Timeout}
			}
			continue
		}
		s.conn, s.touched = c, began
		if s.creds.ID == 0 {
			// Creating a session is a quorum write in itself.
			s.creds.ID, s.creds.Password, s.confirmed = welcome.ID, welcome.Password, began
		}
		return nil
	}
}
