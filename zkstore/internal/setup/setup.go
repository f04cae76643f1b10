// Package setup makes the fixed nodes of the tree. It may race with other
// replicas, and may be cut short at any step.
package setup

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"example.com/zklock/zkstore/internal/coalesce"
	"example.com/zklock/zkstore/internal/layout"
	"example.com/zklock/zkstore/internal/parallel"
	"example.com/zklock/zkstore/internal/retry"
	"example.com/zklock/zkstore/internal/wire"
)

// The root names the oldest format whose replicas may use the tree. Those of format
// 1 refuse any lock that has nodes of format 2, so they can share it, and a new
// root says 1.
const (
	oldestFormat = 1
	newestFormat = 2
)

type rootRecord struct {
	Format int `json:"format"`
}

// FormatError means that the root holds something that this release must not touch.
type FormatError struct{ text string }

func (e *FormatError) Error() string { return e.text }

// Session is ZooKeeper, as a Builder uses it.
type Session interface {
	Get(ctx context.Context, path string) ([]byte, wire.Stat, error)
	Children(ctx context.Context, path string) ([]string, wire.Stat, error)
	Write(ctx context.Context, acl wire.ACL, steps ...wire.Op) error
	Protect(ctx context.Context, path string) error
}

// Builder is safe for concurrent use.
type Builder struct {
	Session Session
	Tree    *layout.Tree
	ACL     wire.ACL
	// Background bounds an attempt that callers share.
	Background func() (context.Context, context.CancelFunc)

	ready    atomic.Bool
	attempts coalesce.Group[struct{}, struct{}]
}

// Ensure returns nil once the tree is known to exist, in a format that we know.
func (b *Builder) Ensure(ctx context.Context) error {
	if b.ready.Load() {
		return nil
	}
	_, err := b.attempts.Do(ctx, struct{}{}, func() (struct{}, error) {
		if b.ready.Load() {
			return struct{}{}, nil
		}
		ctx, cancel := b.Background()
		defer cancel()
		err := b.build(ctx)
		for attempt := 0; errors.Is(err, wire.ErrLost) && retry.Pause(ctx, attempt) == nil; attempt++ {
			err = b.build(ctx)
		}
		if errors.Is(err, wire.ErrNoAuth) {
			err = fmt.Errorf("%w; give the --zk-auth-file that the tree was made with", err)
		}
		b.ready.Store(err == nil)
		return struct{}{}, err
	})
	return err
}

// Lost makes the next Ensure look at the tree again.
func (b *Builder) Lost() { b.ready.Store(false) }

func (b *Builder) build(ctx context.Context) error {
	root := b.Tree.Root
	for i := 1; i < len(root); i++ {
		if root[i] == '/' {
			// Ancestors may be shared with others, so they stay open.
			if err := b.createMissing(ctx, wire.Anyone, root[:i]); err != nil && !errors.Is(err, wire.ErrNoAuth) {
				return err
			}
		}
	}
	if err := b.createMissing(ctx, b.ACL, root); err != nil {
		return err
	}
	if err := b.stampRoot(ctx); err != nil {
		return err
	}
	if err := b.createMissing(ctx, b.ACL, b.Tree.Locks); err != nil {
		return err
	}
	if err := b.createBuckets(ctx); err != nil || b.ACL == wire.Anyone {
		return err
	}
	// The tree may date from before authentication was turned on.
	paths := append([]string{root, b.Tree.Locks}, b.Tree.Buckets[:]...)
	return parallel.For(len(paths), func(i int) error { return b.Session.Protect(ctx, paths[i]) })
}

func (b *Builder) createMissing(ctx context.Context, acl wire.ACL, path string) error {
	// Creating needs a permission on the parent even if the node exists.
	err := b.Session.Write(ctx, acl, wire.Check(path, wire.AnyVersion))
	if errors.Is(err, wire.ErrNoNode) {
		err = b.Session.Write(ctx, acl, wire.Create(path, nil, wire.Persistent))
	}
	if err != nil && !errors.Is(err, wire.ErrNodeExists) {
		return fmt.Errorf("creating %s: %w", path, err)
	}
	return nil
}

// stampRoot gives an empty root a format, and checks that of any other.
func (b *Builder) stampRoot(ctx context.Context) error {
	root := b.Tree.Root
	for {
		data, stat, err := b.Session.Get(ctx, root)
		if err != nil {
			return fmt.Errorf("reading %s: %w", root, err)
		}
		if len(data) > 0 || stat.NumChildren > 0 {
			return checkFormat(root, data)
		}
		stamp, _ := json.Marshal(rootRecord{oldestFormat})
		if err := b.Session.Write(ctx, b.ACL, wire.SetData(root, stamp, stat.Version)); !errors.Is(err, wire.ErrBadVersion) {
			return err
		}
	}
}

func checkFormat(root string, data []byte) error {
	var found rootRecord
	switch {
	case json.Unmarshal(data, &found) != nil || found.Format < oldestFormat:
		return &FormatError{root + " in ZooKeeper holds something that is in no zklock storage format; choose another --zk-root"}
	case found.Format > newestFormat:
		return &FormatError{fmt.Sprintf("%s in ZooKeeper is in storage format %d, and this zklock knows formats up to %d; "+
			"upgrade zklock, or choose another --zk-root", root, found.Format, newestFormat)}
	}
	return nil
}

func (b *Builder) createBuckets(ctx context.Context) error {
	for {
		present, _, err := b.Session.Children(ctx, b.Tree.Locks)
		if err != nil {
			return err
		}
		var missing []wire.Op
		for _, bucket := range b.Tree.Buckets {
			if !slices.Contains(present, strings.TrimPrefix(bucket, b.Tree.Locks+"/")) {
				missing = append(missing, wire.Create(bucket, nil, wire.Persistent))
			}
		}
		if len(missing) == 0 {
			return nil
		}
		if err := b.Session.Write(ctx, b.ACL, missing...); !errors.Is(err, wire.ErrNodeExists) {
			return err
		}
	}
}
