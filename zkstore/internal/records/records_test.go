package records_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/zklock/internal/lock"
	"example.com/zklock/zkstore/internal/faketree"
	"example.com/zklock/zkstore/internal/layout"
	"example.com/zklock/zkstore/internal/records"
	"example.com/zklock/zkstore/internal/zk/wire"
)

// holder is a grant whose record is apart from its node.
type holder struct {
	node, apart string
	stub, whole []byte
}

func grantApart(tree *faketree.Tree, name lock.Name, id string) holder {
	dir := tree.Paths.Dir(name)
	holding := tree.Grant(dir, lock.Exclusive, time.Minute)
	record := layout.Record{Owner: string(name), AtMillis: 1, Apart: id, Nonce: holding.Node.Nonce}
	h := holder{node: holding.Path(), apart: dir.Apart(id), whole: record.Encode()}
	h.stub = record.NodeData(h.whole)
	tree.Apply(wire.SetData(h.node, h.stub, wire.AnyVersion), wire.Create(h.apart, h.whole, wire.Persistent))
	return h
}

// betweenReads is a connection that lets a test act before its second read.
type betweenReads struct {
	records.Conn
	reads int
	act   func() error
}

func (c *betweenReads) Read(ctx context.Context, reads ...wire.Read) ([]wire.Answer, error) {
	c.reads++
	if c.reads == 2 {
		if err := c.act(); err != nil {
			return nil, err
		}
	}
	return c.Conn.Read(ctx, reads...)
}

func TestOnlyStubsAreReplacedAndInOneMoreRequest(t *testing.T) {
	faketree.Run(t, func(t *testing.T, tree *faketree.Tree) {
		client := tree.Client()
		first := grantApart(tree, "first", "aa")
		second := grantApart(tree, "second", "bb")
		plain := tree.Grant(tree.Paths.Dir("plain"), lock.Exclusive, time.Minute)

		answers, err := records.Read(t.Context(), client, wire.Read{Path: plain.Path()})
		require.NoError(t, err)
		require.Equal(t, plain.Data, answers[0].Data)
		require.Len(t, client.Requests(faketree.Read), 1)

		answers, err = records.Read(t.Context(), client,
			wire.Read{Path: "/missing"}, wire.Read{Path: first.node}, wire.Read{Path: plain.Path()}, wire.Read{Path: second.node})
		require.NoError(t, err)
		require.ErrorIs(t, answers[0].Err, wire.ErrNoNode)
		require.Equal(t, first.whole, answers[1].Data)
		require.Equal(t, tree.Get(first.node).Stat, answers[1].Stat, "a token comes from the holder's own node")
		require.Equal(t, plain.Data, answers[2].Data)
		require.Equal(t, second.whole, answers[3].Data)
		require.Len(t, client.Requests(faketree.Read), 3)
	})
}

func TestAChangeBetweenTheTwoReads(t *testing.T) {
	anothers := layout.Record{Owner: "another", AtMillis: 1, Apart: "aa", Nonce: "00"}.Encode()
	for name, c := range map[string]struct {
		change func(h holder) []wire.Op
		gone   bool // or else the stub stays
	}{
		"a release": {gone: true, change: func(h holder) []wire.Op {
			return []wire.Op{wire.Delete(h.node, wire.AnyVersion), wire.Delete(h.apart, wire.AnyVersion)}
		}},
		"a later grant with the same key": {gone: true, change: func(h holder) []wire.Op {
			return []wire.Op{wire.Delete(h.node, wire.AnyVersion), wire.SetData(h.apart, anothers, wire.AnyVersion)}
		}},
		"a record that is lost": {change: func(h holder) []wire.Op {
			return []wire.Op{wire.Delete(h.apart, wire.AnyVersion)}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			faketree.Run(t, func(t *testing.T, tree *faketree.Tree) {
				h := grantApart(tree, "x", "aa")
				conn := &betweenReads{Conn: tree.Client(), act: func() error {
					_, err := tree.Try(c.change(h)...)
					return err
				}}
				answers, err := records.Read(t.Context(), conn, wire.Read{Path: h.node})
				require.NoError(t, err)
				if c.gone {
					require.ErrorIs(t, answers[0].Err, wire.ErrNoNode)
					return
				}
				require.NoError(t, answers[0].Err, "a lock that is held would seem free")
				require.Equal(t, h.stub, answers[0].Data)
			})
		})
	}
}

func TestAFailedSecondReadGivesNoStub(t *testing.T) {
	faketree.Run(t, func(t *testing.T, tree *faketree.Tree) {
		h := grantApart(tree, "x", "aa")
		conn := &betweenReads{Conn: tree.Client(), act: func() error { return wire.ErrLost }}
		answers, err := records.Read(t.Context(), conn, wire.Read{Path: h.node})
		require.ErrorIs(t, err, wire.ErrLost)
		require.Empty(t, answers)
	})
}
