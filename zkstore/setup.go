package zkstore

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"example.com/zklock/zkstore/internal/replica"
	"example.com/zklock/zkstore/internal/wire"
)

// format is the version of the tree that this program reads and writes.
const format = 1

type rootRecord struct {
	Format int `json:"format"`
}

// setUpEagerly finds an unusable tree without waiting for a first request.
func (s *Store) setUpEagerly() {
	for {
		err := s.ensureTree(s.life)
		if err == nil {
			s.log.Info().Str("root", s.tree.root).Msg("ZooKeeper is ready")
			return
		}
		if s.life.Err() != nil {
			return
		}
		s.log.Warn().Err(err).Msg("waiting for ZooKeeper; requests get 503 until it has a quorum")
		select {
		case <-time.After(time.Second):
		case <-s.life.Done():
		}
	}
}

// ensureTree returns once the tree is known to exist, in our format.
func (s *Store) ensureTree(ctx context.Context) error {
	if s.treeReady.Load() {
		return nil
	}
	_, err := s.setUps.Do(ctx, struct{}{}, func() (struct{}, error) {
		if s.treeReady.Load() {
			return struct{}{}, nil
		}
		ctx, cancel := s.step()
		defer cancel()
		err := s.setUp(ctx)
		if errors.Is(err, wire.ErrNoAuth) {
			err = fmt.Errorf("%w; give the --zk-auth-file that the tree was made with", err)
		}
		s.treeReady.Store(err == nil)
		return struct{}{}, err
	})
	return err
}

// treeLost makes the next request set the tree up again.
func (s *Store) treeLost() error {
	s.treeReady.Store(false)
	return fmt.Errorf("part of %s has been deleted", s.tree.root)
}

// setUp may race with other replicas, and may be cut short at any step.
func (s *Store) setUp(ctx context.Context) error {
	root := s.tree.root
	for i := 1; i < len(root); i++ {
		if root[i] == '/' {
			// Ancestors may be shared with others, so they stay open.
			if err := s.createMissing(ctx, wire.Anyone, root[:i]); err != nil && !errors.Is(err, wire.ErrNoAuth) {
				return err
			}
		}
	}
	if err := s.createMissing(ctx, s.acl, root); err != nil {
		return err
	}
	if err := s.claimRoot(ctx); err != nil {
		return err
	}
	if err := s.createMissing(ctx, s.acl, s.tree.locks); err != nil {
		return err
	}
	if err := s.createBuckets(ctx); err != nil || s.acl == wire.Anyone {
		return err
	}
	// The tree may date from before authentication was turned on.
	paths := append([]string{root, s.tree.locks}, s.tree.buckets[:]...)
	return inParallel(len(paths), func(i int) error { return s.conn.Protect(ctx, paths[i], s.acl) })
}

func (s *Store) createMissing(ctx context.Context, acl wire.ACL, path string) error {
	// Creating needs a permission on the parent even if the node exists.
	err := s.conn.Barrier(ctx, path)
	if errors.Is(err, wire.ErrNoNode) {
		err = s.conn.CreateAll(ctx, acl, replica.Node{Path: path})
	}
	if err != nil && !errors.Is(err, wire.ErrNodeExists) {
		return fmt.Errorf("creating %s: %w", path, err)
	}
	return nil
}

// claimRoot stamps an empty root with our format, and stops the store if the
// root holds anything else.
func (s *Store) claimRoot(ctx context.Context) error {
	root := s.tree.root
	for {
		data, stat, err := s.conn.Get(ctx, root)
		if err != nil {
			return fmt.Errorf("reading %s: %w", root, err)
		}
		if len(data) > 0 || stat.NumChildren > 0 {
			if err := checkFormat(root, data); err != nil {
				s.end(err)
				return err
			}
			return nil
		}
		stamp, _ := json.Marshal(rootRecord{format})
		if err := s.conn.Stamp(ctx, root, stamp, stat.Version); !errors.Is(err, wire.ErrBadVersion) {
			return err
		}
	}
}

func checkFormat(root string, data []byte) error {
	var found rootRecord
	switch {
	case json.Unmarshal(data, &found) != nil || found.Format == 0:
		return fmt.Errorf("%s in ZooKeeper holds something that is in no zklock storage format; choose another --zk-root", root)
	case found.Format != format:
		return fmt.Errorf("%s in ZooKeeper is in storage format %d, and this zklock knows format %d; "+
			"upgrade zklock, or choose another --zk-root", root, found.Format, format)
	}
	return nil
}

func (s *Store) createBuckets(ctx context.Context) error {
	for {
		names, _, err := s.conn.Children(ctx, s.tree.locks)
		if err != nil {
			return err
		}
		present := map[string]bool{}
		for _, name := range names {
			present[s.tree.locks+"/"+name] = true
		}
		var missing []replica.Node
		for _, bucket := range s.tree.buckets {
			if !present[bucket] {
				missing = append(missing, replica.Node{Path: bucket})
			}
		}
		if len(missing) == 0 {
			return nil
		}
		if err := s.conn.CreateAll(ctx, s.acl, missing...); !errors.Is(err, wire.ErrNodeExists) {
			return err
		}
	}
}
