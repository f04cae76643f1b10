// Package session runs lease sessions: ZooKeeper sessions whose timeout is a
// lease's TTL, which are never pinged, and which outlive their connection and
// the replica that made them.
//
// A lease may start only with a touch that the leader saw. A follower reports
// touches later and unacknowledged, and a write that it forwards touches
// nothing. So Write always begins with a touch that goes through the leader
// (creating the session, re-attaching to it, or a request on a connection proved
// to end at the leader) and follows it with a quorum write on the same
// connection, which proves that this leader still led.
package session

import (
	"context"
	"errors"
	"fmt"
	"time"

	"example.com/zklock/zkstore/internal/hosts"
	"example.com/zklock/zkstore/internal/wire"
)

// ErrRefused marks a re-attach that a server turned down. It is only one
// leader's opinion, and that leader may have been deposed.
var ErrRefused = errors.New("ZooKeeper does not know the lease's session")

// Credentials let any replica re-attach to a session.
type Credentials struct {
	ID       int64
	Password []byte
	TTL      time.Duration
}

// Session is a handle on a lease session. It is not safe for concurrent use.
// Each request's use of it ends with Park, Detach or Discard, so a connection
// that is not to the leader never outlives the request that opened it.
type Session struct {
	manager *Manager
	creds   Credentials // ID is 0 until the session exists
	conn    *conn       // nil while detached
	own     bool        // this replica made it, so may reuse it
	aim     *term       // the leader at which to create it, if any

	touched   time.Time // when the latest touch began
	confirmed time.Time // when the last touch known to have counted began; zero if unknown
	lapsed    bool      // a whole TTL once passed with no confirmed touch
	spoiled   bool      // a write of ours may still be on its way, or a server disowned it
}

// Commit is a write that a quorum stored.
type Commit struct {
	Zxid    int64
	Results []wire.Result
}

// Write makes a confirmed touch, and then applies the steps that build returns.
//
// An *wire.OpError is a quorum write too: nothing changed, but the touch counts
// and reads on this session are now current. wire.ErrLost leaves the outcome unknown.
// After any other error nothing was sent.
func (s *Session) Write(ctx context.Context, build func(Credentials) []wire.Op) (Commit, error) {
	if err := ctx.Err(); err != nil {
		return Commit{}, err
	}
	if s.conn != nil && s.conn.term != nil && !s.Warm() {
		s.Detach()
	}
	if s.conn == nil {
		if err := s.connect(ctx); err != nil {
			return Commit{}, err
		}
	} else if s.conn.term != nil {
		s.touched = time.Now()
	}
	ops := build(s.creds)
	reply, err := s.conn.call(ctx, func(xid int32) []byte { return wire.Multi(xid, ops) })
	var results []wire.Result
	if err == nil {
		results, err = reply.Results(len(ops))
	}
	if t := s.conn.term; t != nil && reply.Zxid != 0 && epochOf(reply.Zxid) != t.epoch {
		err = errors.New("the epoch changed under a kept connection, so the touch may not count")
	}
	if err != nil && !aboutTheTree(err) {
		s.spoiled = true
		return Commit{}, s.lost(err)
	}
	s.confirm()
	s.takeAim(reply.Zxid)
	return Commit{Zxid: reply.Zxid, Results: results}, err
}

// takeAim decides, by its first write, whether the connection that created the
// session ends at the leader. A re-attached one does not say where it ends.
func (s *Session) takeAim(zxid int64) {
	leader := s.aim
	s.aim = nil
	switch {
	case leader == nil:
	case epochOf(zxid) != leader.epoch:
		s.manager.depose(leader)
	case serverOf(s.creds.ID) == leader.server && s.manager.roomAt(leader):
		s.conn.term = leader
	}
}

// WatchGone calls gone, which must not block, if it learns that the node at path
// is deleted. Only a warm session can learn that. The request touches the
// session, so it belongs right after the grant.
func (s *Session) WatchGone(path string, gone func()) {
	if s.Warm() {
		s.conn.watch.Store(&watch{path, gone})
		_, _ = s.conn.link.Write(wire.GetChildren(watchXid, path, true)) // the reader sees any failure
	}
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

// ID is 0 until the session exists.
func (s *Session) ID() int64 { return s.creds.ID }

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
		return wire.Reply{}, wire.ErrLost // another server would not be current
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
	return fmt.Errorf("%w at %s: %s", wire.ErrLost, addr, cause.Error())
}

// Detach drops the connection. The session lives on until its TTL runs out.
func (s *Session) Detach() {
	if s.conn != nil {
		s.conn.detach()
		s.conn = nil
	}
}

// Discard gives up a session that the caller knows to own nothing, for reuse if
// it is fit for that. The caller must not touch it again.
func (s *Session) Discard() {
	if s.reusable() && s.Fresh() && s.Park() && s.manager.pool.put(s) {
		return
	}
	s.close()
}

// close skips every check, so a session with a write unaccounted for is left
// to expire instead.
func (s *Session) close() {
	if s.conn != nil && !s.spoiled {
		s.conn.closeSession()
		s.conn = nil
	}
	s.Detach()
}

// connect creates the session or re-attaches to it, on any server that will.
func (s *Session) connect(ctx context.Context) error {
	servers := s.manager.servers
	var choice hosts.Choice
	if s.creds.ID != 0 {
		s.aim = nil
	} else if s.aim != nil {
		choice.Prefer = s.aim.host
	}
	for patience := hosts.Patience / 2; ; patience = hosts.Patience {
		began := time.Now()
		c, welcome, err := s.manager.handshake(ctx, s.creds, patience, choice)
		switch {
		case err != nil && ctx.Err() != nil:
			return err
		case err != nil:
			continue
		case welcome.ID == 0:
			c.detach()
			s.spoiled = true
			return ErrRefused
		case welcome.Timeout != s.creds.TTL:
			// On a re-attach this has changed the lease's length, and only
			// a server that takes the TTL can restore it.
			if s.creds.ID == 0 {
				c.closeSession()
			} else {
				c.detach()
			}
			if choice.Avoid = append(choice.Avoid, c.link.Host); s.creds.ID == 0 || len(choice.Avoid) == len(servers.Hosts()) {
				return &ClampedError{Asked: s.creds.TTL, Given: welcome.Timeout}
			}
			continue
		}
		s.conn, s.touched = c, began
		if s.creds.ID == 0 {
			// Creating a session is a quorum write in itself.
			s.creds.ID, s.creds.Password, s.confirmed = welcome.ID, welcome.Password, began
			s.manager.created.Add(1)
		} else {
			s.manager.reattached.Add(1)
		}
		return nil
	}
}
