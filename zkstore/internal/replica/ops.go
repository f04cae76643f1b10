package replica

import (
	"context"
	"slices"
	"time"

	"github.com/go-zookeeper/zk"

	"example.com/zklock/zkstore/internal/wire"
)

type withStat[T any] struct {
	value T
	stat  wire.Stat
}

// pack copies a reply only if it is complete: after an error the library may
// still be writing to it.
func pack[T any](value T, s *zk.Stat, err error) (withStat[T], error) {
	if err != nil {
		return withStat[T]{}, err
	}
	return withStat[T]{value, wire.Stat{
		Czxid: s.Czxid, Pzxid: s.Pzxid, Mtime: time.UnixMilli(s.Mtime), Version: s.Version,
		Cversion: s.Cversion, EphemeralOwner: s.EphemeralOwner, NumChildren: s.NumChildren,
	}}, nil
}

// Children lists a node.
func (c *Conn) Children(ctx context.Context, path string) ([]string, wire.Stat, error) {
	r, err := repeat(ctx, c, func() (withStat[[]string], error) { return pack(c.zk.Children(path)) })
	return r.value, r.stat, err
}

// Get reads a node.
func (c *Conn) Get(ctx context.Context, path string) ([]byte, wire.Stat, error) {
	r, err := repeat(ctx, c, func() (withStat[[]byte], error) { return pack(c.zk.Get(path)) })
	return r.value, r.stat, err
}

// Barrier makes a quorum write that only checks that path exists. ZooKeeper's
// `sync` would not do: a deposed leader answers it without asking anyone.
func (c *Conn) Barrier(ctx context.Context, path string) error {
	_, err := repeat(ctx, c, func() ([]zk.MultiResponse, error) {
		return c.zk.Multi(&zk.CheckVersionRequest{Path: path, Version: wire.AnyVersion})
	})
	return err
}

// Node is a persistent node to create.
type Node struct {
	Path string
	Data []byte
}

// CreateAll creates all of nodes, or none. After a lost reply it may report
// wire.ErrNodeExists for its own work.
func (c *Conn) CreateAll(ctx context.Context, acl wire.ACL, nodes ...Node) error {
	ops := make([]any, len(nodes))
	for i, node := range nodes {
		ops[i] = &zk.CreateRequest{Path: node.Path, Data: node.Data, Acl: libraryACL(acl)}
	}
	_, err := repeat(ctx, c, func() ([]zk.MultiResponse, error) { return c.zk.Multi(ops...) })
	return err
}

// CreateSequential makes one attempt to create an ephemeral sequential node, and
// returns its path. The request can sit inside go-zookeeper for longer than ctx
// lasts; after wire.ErrLost, sent is closed once it no longer does.
func (c *Conn) CreateSequential(ctx context.Context, prefix string, data []byte, acl wire.ACL) (path string, sent <-chan struct{}, err error) {
	if err := c.admit(ctx); err != nil {
		return "", nil, err
	}
	done := make(chan struct{})
	path, err = run(ctx, c, func() (string, error) {
		defer close(done)
		return c.zk.Create(prefix, data, zk.FlagEphemeralSequential, libraryACL(acl))
	})
	return path, done, err
}

// Stamp sets the data of a node that is still at the given version.
func (c *Conn) Stamp(ctx context.Context, path string, data []byte, version int32) error {
	_, err := repeat(ctx, c, func() (*zk.Stat, error) { return c.zk.Set(path, data, version) })
	return err
}

// Delete makes one attempt to remove path at the given version and, in the same
// transaction, each of parents.
func (c *Conn) Delete(ctx context.Context, path string, version int32, parents ...string) error {
	ops := []any{&zk.DeleteRequest{Path: path, Version: version}}
	for _, parent := range parents {
		ops = append(ops, &zk.DeleteRequest{Path: parent, Version: wire.AnyVersion})
	}
	_, err := call(ctx, c, func() ([]zk.MultiResponse, error) { return c.zk.Multi(ops...) })
	return err
}

// Protect gives a node the ACL if anyone may use it now.
func (c *Conn) Protect(ctx context.Context, path string, acl wire.ACL) error {
	_, err := repeat(ctx, c, func() (*zk.Stat, error) {
		present, _, err := c.zk.GetACL(path)
		if err != nil || !slices.ContainsFunc(present, func(a zk.ACL) bool { return a.Scheme == wire.Anyone.Scheme }) {
			return nil, err
		}
		return c.zk.SetACL(path, libraryACL(acl), wire.AnyVersion)
	})
	return err
}

func libraryACL(acl wire.ACL) []zk.ACL {
	return []zk.ACL{{Perms: zk.PermAll, Scheme: acl.Scheme, ID: acl.ID}}
}
