package zkstore

import (
	"context"
	"errors"
	"fmt"
	"time"

	"example.com/zklock/internal/lock"
	"example.com/zklock/zkstore/internal/replica"
	"example.com/zklock/zkstore/internal/wire"
)

// maxLingering is the longest TTL whose session a release leaves alone. Letting
// it expire costs the same write as closing it, and no connection. Longer ones
// are closed, or an hour's worth would pile up.
const maxLingering = time.Minute

// Release ends the lease of the holder that has the token, and returns who it was.
func (s *Store) Release(caller context.Context, req lock.Release) (lock.Holder, error) {
	ctx, cancel := s.uninterrupted(caller)
	defer cancel()
	h, crowded, err := s.findHolder(ctx, req.Name, req.Token)
	if err != nil {
		return lock.Holder{}, err
	}
	err = s.remove(ctx, h.dir, h.node, wire.AnyVersion, crowded)
	if errors.Is(err, wire.ErrNoNode) {
		return lock.Holder{}, notHolder(req.Name, req.Token)
	}
	if err != nil {
		return lock.Holder{}, err
	}
	s.hints.Remove(h.Token)
	if l := s.lines.find(h.dir); l != nil {
		l.deleted(h.node)
	}
	if h.TTL > maxLingering {
		s.chores.start(s.life, s.cfg.Timeout, func(ctx context.Context) error {
			s.leases.End(ctx, h.creds)
			return nil
		})
	}
	return h.Holder, nil
}

// remove deletes a node, and its container if that leaves it empty. ZooKeeper
// reaps only 167 containers a second, so it is just the backstop for crashes.
// crowded is a hint that the container has other children.
//
// It returns wire.ErrNoNode only if the node was gone before we tried.
func (s *Store) remove(ctx context.Context, dir string, n node, version int32, crowded bool) error {
	var lost error
	for attempt := 0; ; attempt++ {
		var parents []string
		if !crowded {
			parents = []string{dir}
		}
		err := s.conn.Delete(ctx, n.path(dir), version, parents...)
		switch {
		case errors.Is(err, wire.ErrNotEmpty):
			crowded = true
		case errors.Is(err, replica.ErrLost):
			if lost = err; pause(ctx, attempt) != nil {
				return err
			}
		case errors.Is(err, wire.ErrNoNode) && lost != nil:
			// Our first attempt may have deleted it, or its lease may have ended.
			s.removeIfEmpty(ctx, dir)
			return fmt.Errorf("the node is gone, perhaps by our own doing: %w", lost)
		default:
			if err == nil && crowded {
				s.removeIfEmpty(ctx, dir) // the others may have left meanwhile
			}
			return err
		}
	}
}

func (s *Store) removeIfEmpty(ctx context.Context, dir string) {
	if _, stat, err := s.conn.Get(ctx, dir); err == nil && stat.NumChildren == 0 {
		_ = s.conn.Delete(ctx, dir, wire.AnyVersion) // a newcomer may beat us to it
	}
}
