package mainconn_test

import (
	"context"
	"fmt"
	"os"
	"sync/atomic"
	"testing"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"example.com/zklock/tests/harness"
	"example.com/zklock/zkstore/internal/commit"
	"example.com/zklock/zkstore/internal/layout"
	"example.com/zklock/zkstore/internal/mainconn"
	"example.com/zklock/zkstore/internal/zk/hosts"
	"example.com/zklock/zkstore/internal/zk/wire"
	"example.com/zklock/zkstore/internal/zk/zkconn"
)

var cluster harness.Cluster

func TestMain(m *testing.M) { os.Exit(harness.MainWithoutReplicas(m, &cluster)) }

// floor notes the latest zxid that it was asked to check.
type floor struct{ checked atomic.Int64 }

func (*floor) Mark() int64 { return 0 }
func (*floor) Raise(int64) {}

func (f *floor) Check(_, zxid int64) error {
	f.checked.Store(zxid)
	return nil
}

// rig is a connection behind a wiretap, with a root of its own.
type rig struct {
	*mainconn.Conn
	t     *testing.T
	ctx   context.Context
	root  string
	tap   *harness.Wiretap
	tree  *harness.Tree // It passes the wiretap by.
	floor *floor
}

func newRig(t *testing.T) rig {
	t.Parallel()
	r := rig{t: t, ctx: harness.Context(t), root: harness.NewRoot(), tap: cluster.Wiretap(t), tree: cluster.Tree(t), floor: &floor{}}
	require.NoError(t, r.tree.Create(r.root, []byte("root")))
	servers := hosts.New(r.tap.Addrs(), nil, zerolog.Nop()).Hosts()[0].Alone()
	r.Conn = mainconn.New(t.Context(), zkconn.Dialer{Servers: servers}, commit.NewCutoff(r.root), r.floor)
	go r.Run()
	require.NoError(t, r.Barrier(r.ctx))
	return r
}

func (r rig) watch(path string) *mainconn.Watch {
	r.t.Helper()
	watch, err := r.Watch(r.ctx, path)
	require.NoError(r.t, err)
	return watch
}

func (r rig) awaitFiring(watch *mainconn.Watch) {
	r.t.Helper()
	select {
	case <-watch.Fired:
	case <-r.ctx.Done():
		r.t.Fatal("the watch has not fired")
	}
}

func TestReadsThatShareARequestGetTheirOwnAnswers(t *testing.T) {
	r := newRig(t)
	const readers = 2 * wire.MaxReads
	path := func(i int) string { return fmt.Sprint(r.root, "/", i) }
	for i := range readers {
		require.NoError(t, r.tree.Create(path(i), []byte(path(i))))
	}
	requests := r.tap.Tally(harness.Does(harness.OpGetData, r.root))
	var group errgroup.Group
	for i := range readers {
		group.Go(func() error {
			answers, err := r.Read(r.ctx, wire.Read{Path: r.root}, wire.Read{Path: path(i)})
			if err == nil && (len(answers) != 2 || string(answers[0].Data) != "root" || string(answers[1].Data) != path(i)) {
				return fmt.Errorf("reader %d got %v", i, answers)
			}
			return err
		})
	}
	require.NoError(t, group.Wait())
	require.Less(t, requests.Count(), readers, "no two reads shared a request")
}

// Without that write, a server that lags could show an earlier state than the last one did.
func TestALostReadIsRepeatedOnAConnectionThatBeganWithAWrite(t *testing.T) {
	r := newRig(t)
	before, err := r.NextZxid(r.ctx)
	require.NoError(t, err)
	writes := r.tap.Tally(harness.Does(harness.OpCheck, "/"))
	lost := r.tap.DropReply(harness.Does(harness.OpGetData, r.root))

	answers, err := r.Read(r.ctx, wire.Read{Path: r.root})
	require.NoError(t, err)
	require.NoError(t, lost.Wait(r.ctx))
	require.Equal(t, "root", string(answers[0].Data))
	require.Positive(t, writes.Count())
	require.Greater(t, r.floor.checked.Load(), before)
}

func TestABarrierWhoseReplyIsLostIsRepeated(t *testing.T) {
	r := newRig(t)
	lost := r.tap.DropReply(func(steps []harness.Op) bool { return steps[0].Path == r.root })
	cutoffs := r.tap.Tally(harness.Does(harness.OpSetData, r.root))
	require.NoError(t, r.Barrier(r.ctx))
	require.NoError(t, lost.Wait(r.ctx))
	require.Positive(t, cutoffs.Count())
}

func TestAListingWritesOnlyIfItCouldBeTooOld(t *testing.T) {
	r := newRig(t)
	dir := layout.NewTree(r.root).Dir("x")
	barriers := r.tap.Tally(harness.Does(harness.OpCheck, r.root))
	barriersFor := func(since int64) int {
		before := barriers.Count()
		listing, err := r.List(r.ctx, dir, since)
		require.NoError(t, err)
		require.Empty(t, listing.Holders)
		return barriers.Count() - before
	}
	seen, err := r.NextZxid(r.ctx)
	require.NoError(t, err)
	require.Zero(t, barriersFor(seen))
	require.Positive(t, barriersFor(seen+1<<32), "a zxid that this server has yet to see")
	require.Positive(t, barriersFor(mainconn.Now))
}

func TestAWatchIsSharedUntilItsListingChanges(t *testing.T) {
	r := newRig(t)
	first := r.watch(r.root)
	if again := r.watch(r.root); again != first {
		r.awaitFiring(first) // Only the end of a connection excuses a second one.
		first = again
	}
	require.Empty(t, first.Children)
	require.NoError(t, r.tree.Create(r.root+"/child", nil))
	r.awaitFiring(first)
	require.Equal(t, []string{"child"}, r.watch(r.root).Children)
}

func TestAWatchFiresWhenItsConnectionEndsOrItIsRefreshed(t *testing.T) {
	r := newRig(t)
	for _, end := range []func(){r.tap.Cut, func() { r.Refresh(r.root) }} {
		watch := r.watch(r.root)
		end()
		r.awaitFiring(watch)
	}
}

func TestAWatchOnAMissingNodeIsNotRemembered(t *testing.T) {
	r := newRig(t)
	_, err := r.Watch(r.ctx, r.root+"/late")
	require.ErrorIs(t, err, wire.ErrNoNode)
	require.NoError(t, r.tree.Create(r.root+"/late", nil))
	r.watch(r.root + "/late")
}

func TestAnOutageEndsARequestAtItsDeadlineAndPassesByItself(t *testing.T) {
	r := newRig(t)
	watch := r.watch(r.root)
	r.tap.RefuseNew()
	r.tap.Cut()
	r.awaitFiring(watch)
	require.False(t, r.Connected())

	ended, cancel := context.WithCancel(r.ctx)
	cancel()
	_, err := r.Read(ended, wire.Read{Path: r.root})
	require.ErrorContains(t, err, "no connection to ZooKeeper")

	r.tap.AcceptNew()
	require.NoError(t, r.Barrier(r.ctx))
}
