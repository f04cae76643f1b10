package snapshots_test

import (
	"cmp"
	"context"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/zklock/internal/ensemble"
	"example.com/zklock/tests/harness"
)

// replayEverything restarts a standalone server from the worst snapshot that it could
// have written: one that began before the first write, and read the tree after the last.
func replayEverything(t *testing.T, zk *ensemble.Ensemble) {
	server := zk.Servers()[0]
	restart(t, zk, server) // a standalone server writes a snapshot as it starts
	server.Kill()
	snapshots, err := filepath.Glob(filepath.Join(server.DataDir(), "version-2", "snapshot.*"))
	require.NoError(t, err)
	require.Len(t, snapshots, 2)
	require.NoError(t, os.Rename(snapshots[1], snapshots[0]))
	restart(t, zk, server)
}

// scene makes locks whose containers have been deleted and made again.
type scene struct {
	*harness.Replica
	t    *testing.T
	held []harness.Answer
}

func (s *scene) use(names ...string) {
	for _, name := range names {
		s.OK(s.t, s.OK(s.t, harness.Acquire(name, harness.Claim{TTL: time.Hour})).Release())
	}
}

func (s *scene) take(name string, claim harness.Claim) harness.Answer {
	claim.TTL = time.Hour
	grant := s.OK(s.t, harness.Acquire(name, claim))
	s.held = append(s.held, grant)
	return grant
}

func (s *scene) takeEveryKind() {
	s.use("plain", "renewed", "lengthened", "revoked", "readers", "semaphore", "first", "second", "handed over")
	s.take("plain", harness.Claim{Owner: "o"})
	s.OK(s.t, s.take("renewed", harness.Claim{}).Renewal())
	s.OK(s.t, harness.Lengthen("lengthened", s.take("lengthened", harness.Claim{}).Lease.Token, 2*time.Hour))
	s.Send(s.t, harness.Revoke("revoked", s.take("revoked", harness.Claim{}).Lease.Token)).Want(s.t, http.StatusAccepted)
	for range 3 {
		s.take("readers", harness.Claim{Mode: "shared"})
		s.take("semaphore", harness.Claim{Mode: "shared", MaxHolders: 3})
	}
	s.take("first", harness.Claim{Also: []string{"second"}})

	earlier := s.OK(s.t, harness.Acquire("handed over", harness.Claim{TTL: time.Hour}))
	await := s.Begin(s.t, harness.Acquire("handed over", harness.Claim{TTL: time.Hour, Wait: time.Minute}))
	s.AwaitWaiters(s.t, "handed over", 1)
	s.OK(s.t, earlier.Release())
	s.held = append(s.held, await().Want(s.t, http.StatusOK))
}

func nodesOf(t *testing.T, zk *ensemble.Ensemble, keep func(harness.Znode) bool) []harness.Znode {
	nodes, err := replicas.Tree(t, zk.Addrs()...).Locks(root)
	require.NoError(t, err)
	nodes = slices.DeleteFunc(nodes, func(z harness.Znode) bool { return !keep(z) })
	slices.SortFunc(nodes, func(a, b harness.Znode) int { return cmp.Compare(a.Path, b.Path) })
	return nodes
}

func TestAReplayHidesNoHolder(t *testing.T) {
	t.Parallel()
	zk := harness.StartServers(t, ensemble.Config{Servers: 1})
	s := &scene{Replica: replicas.Replica(t, root, zk.Addrs()...), t: t}
	s.takeEveryKind()
	before := nodesOf(t, zk, harness.Znode.IsHolder)
	require.Len(t, before, len(s.held)+1)

	replayEverything(t, zk)
	after := nodesOf(t, zk, harness.Znode.IsHolder)
	if lost := hidden(t, zk.Addrs()[0], after); len(lost) > 0 {
		t.Errorf("the replay hid %d holders:\n%s", len(lost), strings.Join(lost, "\n"))
	} else {
		assert.Equal(t, before, after)
	}
	for _, grant := range s.held {
		rival := s.Settle(t, harness.Acquire(grant.Lease.Name, harness.Claim{TTL: time.Hour, Key: harness.NewKey()}))
		require.Equal(t, http.StatusConflict, rival.Status, "%q was granted a second time", grant.Lease.Name)
	}
	for _, grant := range s.held {
		s.OK(t, grant.Release())
	}
}

func TestAReplayKeepsEveryPlaceInAQueue(t *testing.T) {
	t.Parallel()
	zk := harness.StartServers(t, ensemble.Config{Servers: 1})
	s := &scene{Replica: replicas.Replica(t, root, zk.Addrs()...), t: t}
	s.use("x", "y")
	holder := s.take("x", harness.Claim{})
	s.Send(t, harness.Acquire("x", harness.Claim{Wait: 100 * time.Millisecond})).Want(t, http.StatusConflict) // a queue comes and goes

	kept := harness.Acquire("x", harness.Claim{TTL: time.Hour, Key: harness.NewKey(), Wait: time.Minute, KeepPlace: 30 * time.Second})
	first := s.Begin(t, harness.Acquire("x", harness.Claim{TTL: time.Hour, Wait: time.Minute}))
	s.AwaitWaiters(t, "x", 1)
	ctx, hangUp := context.WithCancel(t.Context())
	go func() { _, _ = s.Do(ctx, kept) }()
	s.AwaitWaiters(t, "x", 2)
	hangUp()
	last := s.Begin(t, harness.Acquire("x", harness.Claim{TTL: time.Hour, Wait: time.Minute, Also: []string{"y"}}))
	s.AwaitWaiters(t, "x", 3)
	replicas.Tree(t, zk.Addrs()...).SettledLocks(t, root)
	before := nodesOf(t, zk, isWaiter)
	require.Len(t, before, 4)

	replayEverything(t, zk)
	require.Empty(t, hidden(t, zk.Addrs()[0], nodesOf(t, zk, func(harness.Znode) bool { return true })), "the replay hid nodes")
	require.Equal(t, before, nodesOf(t, zk, isWaiter))

	second := s.Begin(t, kept)
	for _, next := range []func() harness.Answer{first, second, last} {
		s.Settle(t, holder.Release().With("Idempotency-Key", harness.NewKey())).Want(t, http.StatusNoContent)
		holder = next().Want(t, http.StatusOK)
	}
}

func isWaiter(z harness.Znode) bool { return strings.Contains(z.Path, "/q/p-") }

// A grant proves that its lock's containers are the ones that it read by deleting its
// waiter. A hidden ticket that outlived them would prove that of their successors.
func TestAHiddenTicketKeepsItsContainers(t *testing.T) {
	t.Parallel()
	zk := harness.StartServers(t, ensemble.Config{Servers: 1})
	tap, err := harness.NewWiretap(zk.Addrs())
	require.NoError(t, err)
	t.Cleanup(tap.Close)
	direct, tapped := replicas.Replica(t, root, zk.Addrs()...), replicas.Replica(t, root, tap.Addrs()...)
	holder := direct.OK(t, harness.Acquire("x", harness.Claim{TTL: time.Hour}))

	move := tap.HoldRequest(harness.Does(harness.OpDelete, "/q/p-"))
	go func() {
		_, _ = tapped.Do(t.Context(), harness.Acquire("x", harness.Claim{Key: harness.NewKey(), Wait: time.Minute, KeepPlace: 30 * time.Second}))
	}()
	require.NoError(t, move.Wait(harness.Context(t)))
	require.NoError(t, tapped.Kill())
	replayEverything(t, zk)

	direct.Settle(t, holder.Release().With("Idempotency-Key", harness.NewKey())).Want(t, http.StatusNoContent)
	queues := nodesOf(t, zk, func(z harness.Znode) bool { return strings.HasSuffix(z.Path, "/x/q") })
	require.Len(t, queues, 1, "the queue was deleted from under a ticket")
}
