package zkstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"time"

	"example.com/zklock/internal/lock"
	"example.com/zklock/zkstore/internal/session"
	"example.com/zklock/zkstore/internal/wire"
)

// grant is one attempt to create a holder, on one lease session.
type grant struct {
	store   *Store
	req     lock.Request
	dir     string
	session *session.Session
	holding *holding // set once the holder is known to exist

	replyLost bool
	delivered bool
}

func (s *Store) newGrant(req lock.Request) *grant {
	return &grant{store: s, req: req, dir: s.tree.dir(req.Name), session: s.leases.Begin(req.TTL)}
}

// first creates the container and the holder at once, which succeeds only if
// nobody holds or waits. With stale set, it first deletes the empty container
// that an expired holder left.
func (g *grant) first(ctx context.Context, stale bool) error {
	stem, acl := newStem(g.req), g.store.acl
	return g.write(ctx, stem, func(data []byte) []wire.Op {
		ops := []wire.Op{
			wire.Delete(g.dir),
			wire.Create(g.dir, nil, wire.Container, acl),
			wire.Create(g.dir+"/h-"+stem, data, wire.EphemeralSequential, acl),
		}
		if stale {
			return ops
		}
		return ops[1:]
	})
}

// write applies steps whose last create makes a holder with an id that begins with stem.
func (g *grant) write(ctx context.Context, stem string, steps func(data []byte) []wire.Op) error {
	var (
		r    record
		data []byte
		stat wire.Stat
	)
	mark := g.store.floor.mark()
	commit, err := g.session.Write(ctx, func(creds session.Credentials) []wire.Op {
		r = record{
			Owner: g.req.Owner, Metadata: g.req.Metadata, Principal: g.req.Principal,
			TTLMillis: g.req.TTL.Milliseconds(), AtMillis: time.Now().UnixMilli(), Password: creds.Password,
		}
		data, stat.EphemeralOwner = r.encode(), creds.ID
		return steps(data)
	})
	if clamped, ok := errors.AsType[*session.ClampedError](err); ok {
		return g.store.refuseTTL(ctx, clamped)
	}
	zxid := commit.Zxid
	switch {
	case errors.Is(err, session.ErrRefused):
		return errAgain // a reused session had expired
	case errors.Is(err, wire.ErrLost):
		g.replyLost = true
		if err = g.settle(ctx, stem); err == nil {
			zxid = int64(g.holding.Token)
		}
	case err == nil:
		created := ""
		for _, result := range commit.Results {
			created = cmp.Or(result.Path, created)
		}
		var n node
		n, err = parseNode(path.Base(created))
		stat.Czxid = zxid
		g.holding = new(r.holding(g.dir, n, data, stat))
	}
	if zxid == 0 {
		return err
	}
	g.store.ttlRange.prove(g.req.TTL)
	if behind := g.store.checkZxid(mark, zxid); behind != nil {
		if g.holding != nil {
			g.store.undoLater(g.dir, stem, g.req.TTL)
		}
		return behind
	}
	return err
}

// settle finds out what became of a write whose reply was lost. Re-attaching
// moves the session, so ZooKeeper rejects that write if it has not applied it,
// and our own write then makes the listing current.
func (g *grant) settle(ctx context.Context, stem string) error {
	for attempt := 0; ; attempt++ {
		err := g.lookFor(ctx, stem)
		if err == nil || errors.Is(err, errAgain) {
			return err
		}
		if !errors.Is(err, wire.ErrLost) || pause(ctx, attempt) != nil {
			g.store.undoLater(g.dir, stem, g.req.TTL)
			return fmt.Errorf("the reply to a grant was lost, and then: %s", err.Error())
		}
	}
}

func (g *grant) lookFor(ctx context.Context, stem string) error {
	_, err := g.session.Write(ctx, func(session.Credentials) []wire.Op {
		return []wire.Op{wire.Check(g.store.tree.root)}
	})
	if err != nil {
		return err
	}
	n, err := findStem(ctx, g.session, g.dir, stem)
	if err == nil {
		var h holding
		if h, err = readHolding(ctx, g.session, g.dir, n.asHolder()); err == nil {
			if h.creds.ID != g.session.ID() {
				return errors.New("an earlier attempt's grant arrived late, on a session that nobody renews")
			}
			g.holding = &h
		}
	}
	if errors.Is(err, wire.ErrNoNode) {
		return errAgain
	}
	return err
}

// findStem returns the node whose id begins with stem, or wire.ErrNoNode.
func findStem(ctx context.Context, from reader, dir, stem string) (node, error) {
	nodes, _, err := listNodes(ctx, from, dir)
	if err != nil {
		return node{}, err
	}
	for _, n := range nodes {
		if strings.HasPrefix(n.id, stem) {
			return n, nil
		}
	}
	return node{}, wire.ErrNoNode
}

// deliver turns the holder into a lease, or undoes it if that would be wrong
// or nobody is left to tell.
func (g *grant) deliver(caller context.Context) (lock.Lease, error) {
	started, alive := g.session.LeaseStart()
	err := caller.Err()
	if !alive {
		err = errors.New("the grant took longer than its TTL")
	}
	if err != nil {
		g.store.undoLater(g.dir, g.holding.node.id, g.req.TTL)
		return lock.Lease{}, err
	}
	g.delivered = true
	return lock.Lease{Name: g.req.Name, Holder: g.holding.Holder, Waited: started.Sub(g.req.Arrived)}, nil
}

// finish lets go of the session. It may be called again.
func (g *grant) finish() {
	switch {
	case g.session == nil:
	case g.holding == nil:
		g.session.Discard()
	case !g.delivered:
		g.session.Detach()
	case !g.store.keep(g.req.Name, *g.holding, g.session):
		g.store.remember(*g.holding)
	}
	g.session = nil
}

// undoLater removes a holder that nobody was told of, if there is one. That
// is only a courtesy to the next caller: left alone, it expires.
func (s *Store) undoLater(dir, stem string, ttl time.Duration) {
	s.chores.start(s.life, min(ttl, time.Minute), func(ctx context.Context) error {
		if err := s.barrier(ctx); err != nil {
			return err
		}
		n, err := findStem(ctx, s.conn, dir, stem)
		if err == nil {
			// A repeat on another replica may have adopted the holder and been
			// answered 200. Adopting writes the node, so version 0 is ours alone.
			err = s.remove(ctx, s.conn, dir, n.asHolder(), 0, false)
		}
		if errors.Is(err, wire.ErrNoNode) || errors.Is(err, wire.ErrBadVersion) {
			return nil
		}
		return err
	})
}
