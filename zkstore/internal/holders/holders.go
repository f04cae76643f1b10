// Package holders finds the node of the holder that has a token. It remembers
// where it last saw each, so that most renewals and releases need no listing, and
// the holders of one shared lock share the listings that they do need.
//
// What it remembers is a guess. A node that it returns may have gone, which the
// caller's write will notice.
package holders

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"example.com/zklock/internal/lock"
	"example.com/zklock/zkstore/internal/commit"
	"example.com/zklock/zkstore/internal/flow/coalesce"
	"example.com/zklock/zkstore/internal/layout"
	"example.com/zklock/zkstore/internal/records"
	"example.com/zklock/zkstore/internal/zk/wire"
)

const (
	maxEntries   = 1 << 17
	maxDataBytes = 384 // of a record that is kept
	maxAge       = 30 * time.Second
	// restPerHolder must pass between two listings of one lock, for each of its holders.
	restPerHolder = 20 * time.Microsecond
)

// ErrNotHolder means that a current listing has no holder with the token.
var ErrNotHolder = errors.New("no holder has the token")

// Conn is ZooKeeper, as an Index uses it.
type Conn interface {
	Barrier(ctx context.Context) error
	Submit(txn commit.Txn) *commit.Pending
	ListHolders(ctx context.Context, dir layout.Dir) (*layout.Listing, error)
	Read(ctx context.Context, reads ...wire.Read) ([]wire.Answer, error)
}

// Leases writes on sessions that nobody renews.
type Leases interface {
	SubmitBriefly(txn commit.Txn, about time.Duration) *commit.Pending
}

// Found is a holder.
type Found struct {
	layout.Holding
	Alone        bool // it is likely to be its container's only node
	NeedsNoPause bool // this request has paused, or is the one that asked for a pause

	wroteAt time.Time // as in entry
}

// Index is safe for concurrent use.
type Index struct {
	conn       Conn
	leases     Leases
	background func() (context.Context, context.CancelFunc)
	scans      coalesce.Group[layout.Dir, *scan]

	// missed is set if a guess was wrong since the last Sweep.
	missed atomic.Bool

	mu    sync.Mutex
	byDir map[layout.Dir]entries
	size  int
}

// entry is where a token was last seen.
type entry struct {
	token   lock.Token
	name    string
	data    []byte // nil if the node has to be read
	seen    time.Time
	made    time.Time // the node is no older than this
	wroteAt time.Time // when this replica last wrote a node of the lease, if it has
	gone    bool      // the node has been replaced or deleted
	alone   bool
}

func (e entry) node() layout.Node {
	n, _ := layout.ParseNode(e.name)
	return n
}

// entries are sorted by token.
type entries []entry

func (es entries) search(token lock.Token) (int, bool) {
	return slices.BinarySearchFunc(es, token, func(e entry, token lock.Token) int { return cmp.Compare(e.token, token) })
}

// New makes an Index. background bounds a listing that callers share.
func New(conn Conn, leases Leases, background func() (context.Context, context.CancelFunc)) *Index {
	x := &Index{conn: conn, leases: leases, background: background, byDir: map[layout.Dir]entries{}}
	x.scans.Rest = func(s *scan) time.Duration { return time.Duration(len(s.entries)-1) * restPerHolder }
	return x
}

// Find returns the holder that has the token, or ErrNotHolder.
func (x *Index) Find(ctx context.Context, dir layout.Dir, token lock.Token) (Found, error) {
	// For a lone holder, a listing costs no more than a read, and also finds it if it has moved.
	if e, known := x.get(dir, token); known && !e.gone && (x.trusts(e) || !e.alone || e.data == nil) {
		if found, err := x.open(ctx, dir, e); !errors.Is(err, wire.ErrNoNode) {
			return found, err
		}
		x.missed.Store(true)
	}
	asked := false
	for current, rescanned := false, false; ; {
		s, err := x.scans.Do(ctx, dir, func() (*scan, error) { return x.scan(dir) })
		if err != nil {
			return Found{}, err
		}
		switch i, listed := s.entries.search(token); {
		case listed:
			// A missing node may only have been renewed.
			if found, err := x.open(ctx, dir, s.entries[i]); !errors.Is(err, wire.ErrNoNode) {
				found.NeedsNoPause = asked
				return found, err
			}
			x.AskToPause(dir, s.entries[i].node())
			asked = true
		case !current:
			if err := x.conn.Barrier(ctx); err != nil {
				return Found{}, err
			}
			current = true
		case s.complete || rescanned:
			return Found{}, ErrNotHolder
		default:
			// A holder that went before it was read is either released, or renewed
			// and so listed with its token from now on.
			rescanned = true
		}
	}
}

// TokenOf returns the token of a holder that was listed, or wire.ErrNoNode. It remembers
// what it reads, so that a Find right after it reads nothing.
func (x *Index) TokenOf(ctx context.Context, listing *layout.Listing, n layout.Node) (lock.Token, error) {
	answers, err := records.Read(ctx, x.conn, wire.Read{Path: listing.Dir.Child(n.Name)})
	if err != nil {
		return 0, err
	}
	found := answers[0]
	if found.Err != nil {
		return 0, found.Err
	}
	e := newEntry(n, found.Data, found.Stat, hasLoneHolder(listing))
	before, _ := x.get(listing.Dir, e.token)
	e.wroteAt = before.wroteAt // or a holder that repeats its PUT would never be made to pause
	x.put(listing.Dir, e)
	return e.token, nil
}

// trusts reports whether to write to an entry's node without reading it first. A
// wrong guess fails a whole batch. It is unlikely if the holder is not yet due to
// renew, or if callers keep to one replica.
func (x *Index) trusts(e entry) bool {
	age, ttl := time.Since(e.seen), e.node().TTL
	return e.data != nil && (age < ttl/5 || age < ttl && !x.missed.Load())
}

// open returns the holder of an entry, or wire.ErrNoNode.
func (x *Index) open(ctx context.Context, dir layout.Dir, e entry) (Found, error) {
	found := wire.Answer{Data: e.data, Stat: wire.Stat{Czxid: int64(e.token), Ctime: e.made}}
	if !x.trusts(e) {
		answers, err := records.Read(ctx, x.conn, wire.Read{Path: dir.Child(e.name)})
		if err != nil {
			return Found{}, err
		}
		if found = answers[0]; found.Err != nil {
			return Found{}, found.Err
		}
	}
	h, err := layout.DecodeHolding(dir, e.node(), found.Data, found.Stat)
	return Found{Holding: h, Alone: e.alone, wroteAt: e.wroteAt}, err
}

func newEntry(n layout.Node, data []byte, stat wire.Stat, alone bool) entry {
	if len(data) > maxDataBytes || stat.Version != 0 {
		data = nil
	}
	return entry{token: n.TokenAt(stat), name: n.Name, data: slices.Clone(data), seen: time.Now(), made: stat.Ctime, alone: alone}
}

func (x *Index) get(dir layout.Dir, token lock.Token) (entry, bool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if i, known := x.byDir[dir].search(token); known {
		return x.byDir[dir][i], true
	}
	return entry{}, false
}

// Put remembers a holder that this replica has just written.
func (x *Index) Put(f Found) {
	e := newEntry(f.Node, f.Data, f.Stat, f.Alone)
	e.wroteAt = e.seen
	x.put(f.Dir, e)
}

func (x *Index) put(dir layout.Dir, e entry) {
	x.mu.Lock()
	defer x.mu.Unlock()
	switch i, known := x.byDir[dir].search(e.token); {
	case known:
		x.byDir[dir][i] = e
	case x.size < maxEntries:
		x.byDir[dir] = slices.Insert(x.byDir[dir], i, e)
		x.size++
	}
}

// Missed says that a node that Find returned had gone. Its record is kept for the next.
func (x *Index) Missed(f Found) {
	x.missed.Store(true)
	e := newEntry(f.Node, f.Data, f.Stat, f.Alone)
	e.wroteAt = f.wroteAt
	e.gone = true
	x.put(f.Dir, e)
}

// Forget drops a guess that may be wrong, or a holder that has gone.
func (x *Index) Forget(dir layout.Dir, token lock.Token) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if i, known := x.byDir[dir].search(token); known {
		x.replace(dir, slices.Delete(x.byDir[dir], i, i+1))
	}
}

// Sweep forgets the holders that have not been seen lately. Call it every few seconds.
func (x *Index) Sweep() {
	x.missed.Store(false)
	oldest := time.Now().Add(-maxAge)
	x.mu.Lock()
	defer x.mu.Unlock()
	for dir, es := range x.byDir {
		if kept := slices.DeleteFunc(es, func(e entry) bool { return e.seen.Before(oldest) }); len(kept) < len(es) {
			x.replace(dir, kept)
		}
	}
}

// replace is called with x.mu held.
func (x *Index) replace(dir layout.Dir, es entries) {
	x.size += len(es) - len(x.byDir[dir])
	if x.byDir[dir] = es; len(es) == 0 {
		delete(x.byDir, dir)
	}
}
