package holders

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"example.com/zklock/zkstore/internal/layout"
	"example.com/zklock/zkstore/internal/records"
	"example.com/zklock/zkstore/internal/zk/wire"
)

// scan is the tokens in one listing of a lock. It is shared, and never changed.
type scan struct {
	entries  entries
	complete bool // no holder went before its token could be read
}

// scan lists a lock. A renewed holder has its token in its name. Any other is
// read, unless an earlier scan has done so.
func (x *Index) scan(dir layout.Dir) (*scan, error) {
	ctx, cancel := x.background()
	defer cancel()
	listing, err := x.conn.ListHolders(ctx, dir)
	if err != nil {
		return nil, err
	}
	alone := hasLoneHolder(listing)
	s := &scan{entries: make(entries, 0, len(listing.Holders)), complete: true}

	known, now := x.byNonce(dir), time.Now()
	var unread []layout.Node
	var reads []wire.Read
	for _, n := range listing.Holders {
		before := known[n.Nonce]
		e := entry{token: cmp.Or(n.Token, before.token), name: n.Name, seen: now, made: before.made, wroteAt: before.wroteAt, alone: alone}
		if before.data != nil && before.node().TTL == n.TTL {
			e.data = before.data // a write notices if it has been revoked or finished since
		}
		if e.token == 0 {
			unread = append(unread, n)
			reads = append(reads, wire.Read{Path: dir.Child(n.Name)})
		} else {
			s.entries = append(s.entries, e)
		}
	}
	answers, err := records.Read(ctx, x.conn, reads...)
	if err != nil {
		return nil, err
	}
	for i, found := range answers {
		switch {
		case found.Err == nil:
			s.entries = append(s.entries, newEntry(unread[i], found.Data, found.Stat, alone))
		case errors.Is(found.Err, wire.ErrNoNode):
			s.complete = false
		default:
			return nil, found.Err
		}
	}
	slices.SortFunc(s.entries, func(a, b entry) int { return cmp.Compare(a.token, b.token) })

	x.mu.Lock()
	defer x.mu.Unlock()
	if x.size-len(x.byDir[dir]) < maxEntries {
		x.replace(dir, slices.Clone(s.entries))
	}
	return s, nil
}

func hasLoneHolder(listing *layout.Listing) bool {
	return listing.Size() == 1 && len(listing.Entries) <= 1 && !listing.HasQueue && listing.Ignored == 0 && listing.Stranger == ""
}

func (x *Index) byNonce(dir layout.Dir) map[string]entry {
	x.mu.Lock()
	defer x.mu.Unlock()
	known := make(map[string]entry, len(x.byDir[dir]))
	for _, e := range x.byDir[dir] {
		known[e.node().Nonce] = e
	}
	return known
}
