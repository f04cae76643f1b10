package zkstore

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"example.com/zklock/internal/lock"
	"example.com/zklock/zkstore/internal/session"
	"example.com/zklock/zkstore/internal/wire"
)

// record is a node's data. It is written once; a renewal stores the same bytes.
type record struct {
	Owner     string            `json:"owner,omitempty"`
	Metadata  map[string]string `json:"metadata,omitempty"`
	Principal string            `json:"principal,omitempty"`
	TTLMillis int64             `json:"ttl_ms,omitempty"`
	AtMillis  int64             `json:"at_ms"` // Unix time of its making, by that replica's clock
	// Password belongs to the node's session. It never leaves this package.
	Password []byte `json:"password,omitempty"`
}

func (r record) encode() []byte {
	data, _ := json.Marshal(r) // strings and numbers cannot fail
	return data
}

func decodeRecord(path string, data []byte) (record, error) {
	var r record
	if json.Unmarshal(data, &r) != nil {
		// The decoder's message may quote the password.
		return record{}, fmt.Errorf("the data of %s is not a zklock record", path)
	}
	return r, nil
}

// holding is a holder, with what it takes to renew and release it.
type holding struct {
	lock.Holder
	dir   string
	node  node
	data  []byte
	creds session.Credentials
}

func (h holding) path() string { return h.node.path(h.dir) }

// reader is a session of either kind.
type reader interface {
	Children(ctx context.Context, path string) ([]string, wire.Stat, error)
	Get(ctx context.Context, path string) ([]byte, wire.Stat, error)
}

func readHolding(ctx context.Context, from reader, dir string, n node) (holding, error) {
	path := n.path(dir)
	data, stat, err := from.Get(ctx, path)
	if err != nil {
		return holding{}, err
	}
	r, err := decodeRecord(path, data)
	if err != nil {
		return holding{}, err
	}
	return r.holding(dir, n, data, stat), nil
}

func (r record) holding(dir string, n node, data []byte, stat wire.Stat) holding {
	ttl, at := time.Duration(r.TTLMillis)*time.Millisecond, time.UnixMilli(r.AtMillis)
	h := holding{
		Holder: lock.Holder{
			Token:      lock.Token(stat.Czxid),
			Claim:      lock.Claim{Mode: n.Mode, TTL: ttl, Owner: r.Owner, Metadata: r.Metadata, Principal: r.Principal},
			AcquiredAt: at, RenewedAt: at,
		},
		dir: dir, node: n, data: data,
		creds: session.Credentials{ID: stat.EphemeralOwner, Password: r.Password, TTL: ttl},
	}
	if stat.Version > 0 {
		h.RenewedAt = stat.Mtime
	}
	return h
}

func readWaiter(ctx context.Context, from reader, dir string, n node) (lock.Waiter, error) {
	data, _, err := from.Get(ctx, n.path(dir))
	if err != nil {
		return lock.Waiter{}, err
	}
	r, err := decodeRecord(n.path(dir), data)
	return lock.Waiter{Mode: n.Mode, Owner: r.Owner, Since: time.UnixMilli(r.AtMillis)}, err
}
