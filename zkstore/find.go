package zkstore

import (
	"context"
	"errors"
	"slices"

	"example.com/zklock/internal/lock"
	"example.com/zklock/zkstore/internal/wire"
)

// maxHints bounds Store.hints, at about 200 bytes each.
const maxHints = 1 << 16

// findHolder returns the holder that has the token, and whether it is likely to
// have company. It may find one that has just gone, which the caller's write
// will notice. It reports "no such holder" only after a barrier.
func (s *Store) findHolder(ctx context.Context, name lock.Name, token lock.Token) (holding, bool, error) {
	if err := s.ensureTree(ctx); err != nil {
		return holding{}, false, err
	}
	dir := s.tree.dir(name)

	// A good guess spares the listing, whose cost grows with the queue.
	l := s.lines.find(dir)
	if h, ok := s.keeper.find(name, token); ok {
		return h, l != nil, nil
	}
	if hint, ok := s.hints.Get(token); ok {
		if h, err := readHolding(ctx, s.conn, dir, hint); err == nil && h.Token == token {
			return h, l != nil, nil
		}
	} else if l != nil {
		if h, ok := s.frontHolder(ctx, l); ok && h.Token == token {
			return h, true, nil
		}
	}

	h, crowded, err := s.scanHolders(ctx, dir, token)
	if errors.Is(err, wire.ErrNoNode) {
		if err := s.barrier(ctx); err != nil {
			return holding{}, false, err
		}
		h, crowded, err = s.scanHolders(ctx, dir, token)
	}
	if errors.Is(err, wire.ErrNoNode) {
		err = notHolder(name, token)
	}
	return h, crowded, err
}

// scanHolders reads the newest holders first: older ones have hints by now.
func (s *Store) scanHolders(ctx context.Context, dir string, token lock.Token) (holding, bool, error) {
	nodes, _, err := listNodes(ctx, s.conn, dir)
	if err != nil {
		return holding{}, false, err
	}
	crowded := len(nodes) > 1
	holders := slices.DeleteFunc(nodes, func(n node) bool { return !n.holds })
	slices.Reverse(holders)
	for some := range slices.Chunk(holders, parallelReads) {
		found, _, err := readShown(some, true, parallelReads, func(n node) (holding, error) {
			return readHolding(ctx, s.conn, dir, n)
		})
		if err != nil {
			return holding{}, false, err
		}
		for _, h := range found {
			s.remember(h)
		}
		if i := slices.IndexFunc(found, func(h holding) bool { return h.Token == token }); i >= 0 {
			return found[i], crowded, nil
		}
	}
	return holding{}, false, wire.ErrNoNode
}

// remember notes where to look first for a token.
func (s *Store) remember(h holding) { s.hints.Add(h.Token, h.node) }

func notHolder(name lock.Name, token lock.Token) error {
	return lock.Errorf(lock.NotHolder,
		"token %d does not hold %q: it expired, was released or never did; stop the work that it protects, and acquire anew",
		token, name)
}
