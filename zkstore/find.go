package zkstore

import (
	"context"
	"errors"

	"example.com/zklock/internal/lock"
	"example.com/zklock/zkstore/internal/wire"
)

// findHolder returns the holder that has the token, and whether it has company.
// It may find one that has just gone, which the caller's write will notice. It
// reports "no such holder" only after a barrier.
func (s *Store) findHolder(ctx context.Context, name lock.Name, token lock.Token) (holding, bool, error) {
	if err := s.ensureTree(ctx); err != nil {
		return holding{}, false, err
	}
	dir := s.tree.dir(name)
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

func (s *Store) scanHolders(ctx context.Context, dir string, token lock.Token) (holding, bool, error) {
	nodes, _, err := listNodes(ctx, s.conn, dir)
	if err != nil {
		return holding{}, false, err
	}
	for _, n := range nodes {
		if !n.holds {
			continue
		}
		h, err := readHolding(ctx, s.conn, dir, n)
		if err == nil && h.Token == token {
			return h, len(nodes) > 1, nil
		}
		if err != nil && !errors.Is(err, wire.ErrNoNode) {
			return holding{}, false, err
		}
	}
	return holding{}, false, wire.ErrNoNode
}

func notHolder(name lock.Name, token lock.Token) error {
	return lock.Errorf(lock.NotHolder,
		"token %d does not hold %q: it expired, was released or never did; stop the work that it protects, and acquire anew",
		token, name)
}
