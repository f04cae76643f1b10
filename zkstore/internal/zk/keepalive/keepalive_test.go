package keepalive_test

import (
	"context"
	"errors"
	"os"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
	"example.com/zklock/zkstore/internal/commit"
	"example.com/zklock/zkstore/internal/zk/hosts"
	"example.com/zklock/zkstore/internal/zk/keepalive"
	"example.com/zklock/zkstore/internal/zk/wire"
)

var cluster harness.Cluster

func TestMain(m *testing.M) { os.Exit(harness.MainWithoutReplicas(m, &cluster)) }

// rig is a session behind a wiretap, and one that is not, below a root of their own.
type rig struct {
	t              *testing.T
	ctx            context.Context
	root, node     string // Only the root exists.
	tap            *harness.Wiretap
	tapped, direct *keepalive.Conn
}

func newRig(t *testing.T, timeout time.Duration, digests ...string) rig {
	t.Parallel()
	r := rig{t: t, ctx: harness.Context(t), root: harness.NewRoot(), tap: cluster.Wiretap(t)}
	r.node = r.root + "/node"
	require.NoError(t, cluster.Tree(t).Create(r.root, nil))
	r.direct = r.open(harness.Addrs(cluster), harness.Long, nil)
	r.tapped = r.open(r.tap.Addrs(), timeout, digests)
	return r
}

func (r rig) open(addrs []string, timeout time.Duration, digests []string) *keepalive.Conn {
	servers := hosts.New(addrs, nil, zerolog.Nop()).Hosts()[0].Alone()
	conn, err := keepalive.Open(servers, timeout, digests, commit.NewCutoff(r.root), zerolog.Nop())
	require.NoError(r.t, err)
	r.t.Cleanup(conn.Close)
	_, _, err = conn.Get(r.ctx, r.root)
	require.NoError(r.t, err)
	return conn
}

// create makes the node through the wiretap.
func (r rig) create(mode wire.CreateMode) {
	r.t.Helper()
	harness.Eventually(r.t, func() error {
		err := r.tapped.Write(r.ctx, wire.Anyone, wire.Create(r.node, []byte("data"), mode))
		if errors.Is(err, wire.ErrNodeExists) { // An earlier attempt lost its reply.
			return nil
		}
		return err
	})
}

// look returns the error of a read of the node that passes the wiretap by.
func (r rig) look() error {
	_, _, err := r.direct.Get(r.ctx, r.node)
	return err
}

func (r rig) await(what string, holds func() bool) {
	r.t.Helper()
	require.Eventually(r.t, holds, harness.Patience, 20*time.Millisecond, what)
}

func (r rig) disconnect() {
	r.tap.RefuseNew()
	r.tap.Cut()
	r.await("the connection's end", func() bool { return !r.tapped.Connected() })
}

func TestARefusedWriteNamesItsStepAndChangesNothing(t *testing.T) {
	r := newRig(t, harness.Long)
	for code, step := range map[wire.Code]wire.Op{
		wire.ErrNoNode:     wire.Delete(r.root+"/missing", wire.AnyVersion),
		wire.ErrNodeExists: wire.Create(r.root, nil, wire.Persistent),
		wire.ErrBadVersion: wire.Check(r.root, 7),
		wire.ErrNotEmpty:   wire.Delete(r.root, wire.AnyVersion),
	} {
		err := r.tapped.Write(r.ctx, wire.Anyone, wire.Create(r.node, nil, wire.Persistent), step)
		require.Equal(t, &wire.OpError{Index: 1, Code: code}, err)
		require.ErrorIs(t, r.look(), wire.ErrNoNode)
	}
}

// go-zookeeper cannot decode the reply, and reports an error.
func TestCreatingAContainerSucceeds(t *testing.T) {
	r := newRig(t, harness.Long)
	require.NoError(t, r.tapped.Write(r.ctx, wire.Anyone, wire.Create(r.node, nil, wire.Container)))
	require.NoError(t, r.look())
}

func TestAfterALostReplyAReadIsRepeatedAndAWriteIsNot(t *testing.T) {
	r := newRig(t, harness.Long)
	r.create(wire.Persistent)
	r.tap.DropReply(harness.Does(harness.OpSetData, r.node))
	require.ErrorIs(t, r.tapped.Write(r.ctx, wire.Anyone, wire.SetData(r.node, []byte("new"), wire.AnyVersion)), wire.ErrLost)

	lost := r.tap.DropReply(harness.Does(harness.OpGetData, r.node))
	data, stat, err := r.tapped.Get(r.ctx, r.node)
	require.NoError(t, err)
	require.NoError(t, lost.Wait(r.ctx))
	require.Equal(t, "new", string(data))
	require.EqualValues(t, 1, stat.Version)
}

// By itself the library would wait for most of the session's ten minutes.
func TestASilentServerIsLeftAndTheSessionKept(t *testing.T) {
	r := newRig(t, harness.Long)
	r.create(wire.Ephemeral)
	expiry := r.tapped.Expiry()
	silence := r.tap.HoldReply(harness.Does(harness.OpGetData, r.node))
	_, _, err := r.tapped.Get(r.ctx, r.node)
	require.NoError(t, err)
	require.NoError(t, silence.Wait(r.ctx))
	require.Equal(t, expiry, r.tapped.Expiry())
}

func TestAWriteThatIsGivenUpOnItsWayCountsAsLost(t *testing.T) {
	r := newRig(t, harness.Long)
	held := r.tap.HoldRequest(harness.Does(harness.OpCreate, r.node))
	ctx, giveUp := context.WithCancel(r.ctx)
	go func() {
		_ = held.Wait(ctx)
		giveUp()
	}()
	require.ErrorIs(t, r.tapped.Write(ctx, wire.Anyone, wire.Create(r.node, nil, wire.Persistent)), wire.ErrLost)
}

func TestAWriteThatIsGivenUpDuringAnOutageIsNeverSent(t *testing.T) {
	r := newRig(t, harness.Long)
	r.disconnect()
	ctx, cancel := context.WithTimeout(r.ctx, 50*time.Millisecond)
	defer cancel()
	err := r.tapped.Write(ctx, wire.Anyone, wire.Create(r.node, nil, wire.Persistent))
	require.ErrorIs(t, err, context.DeadlineExceeded)
	require.NotErrorIs(t, err, wire.ErrLost)

	r.tap.AcceptNew()
	_, _, err = r.tapped.Get(r.ctx, r.node) // It would be behind a write that the library had kept.
	require.ErrorIs(t, err, wire.ErrNoNode)
}

func TestAnExpiryIsAnnouncedAndANewSessionFollows(t *testing.T) {
	r := newRig(t, 2*time.Second)
	expiry := r.tapped.Expiry()
	r.create(wire.Ephemeral)
	r.disconnect()
	r.await("the session's end", func() bool { return errors.Is(r.look(), wire.ErrNoNode) })

	r.tap.AcceptNew()
	select {
	case <-expiry:
	case <-r.ctx.Done():
		t.Fatal("the expiry was not announced")
	}
	require.NotEqual(t, expiry, r.tapped.Expiry())
	r.create(wire.Persistent)
}

func TestCloseEndsTheSession(t *testing.T) {
	r := newRig(t, harness.Long)
	r.create(wire.Ephemeral)
	goodbye := r.tap.HoldRequest(harness.Does(harness.OpCloseSession, ""))
	go r.tapped.Close()
	require.NoError(t, goodbye.Deliver(r.ctx))
	require.ErrorIs(t, r.look(), wire.ErrNoNode)
}

func TestAbandonLeavesTheSessionsNodes(t *testing.T) {
	r := newRig(t, harness.Long)
	r.create(wire.Ephemeral)
	goodbyes := r.tap.Tally(harness.Does(harness.OpCloseSession, ""))
	r.tapped.Abandon()
	r.await("the end of every connection", func() bool { return r.tap.Connections() == 0 })
	require.Zero(t, goodbyes.Count())
	require.NoError(t, r.look())
}

func TestCredentialsOutlastAConnection(t *testing.T) {
	const digest = "zklock:secret"
	r := newRig(t, harness.Long, digest)
	r.create(wire.Persistent)
	require.NoError(t, r.tapped.Protect(r.ctx, r.node))
	require.ErrorIs(t, r.look(), wire.ErrNoAuth)

	r.disconnect()
	r.tap.AcceptNew()
	data, _, err := r.tapped.Get(r.ctx, r.node)
	require.NoError(t, err)
	require.Equal(t, "data", string(data))
}

func TestReadCurrentWritesFirstAndAnswersForEachNode(t *testing.T) {
	r := newRig(t, harness.Long)
	r.create(wire.Persistent)
	barriers := r.tap.Tally(harness.Does(harness.OpCheck, r.root))
	answers, err := r.tapped.ReadCurrent(r.ctx, wire.Read{Path: r.root, Children: true}, wire.Read{Path: r.root + "/missing"}, wire.Read{Path: r.node})
	require.NoError(t, err)
	require.Positive(t, barriers.Count())
	require.Equal(t, []string{"node"}, answers[0].Children)
	require.ErrorIs(t, answers[1].Err, wire.ErrNoNode)
	require.Equal(t, "data", string(answers[2].Data))
}
