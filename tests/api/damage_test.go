package api_test

import (
	"io"
	"log"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/go-zookeeper/zk"
	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

// damages are data that no replica would store. The oversized one is valid JSON,
// and close to the most that ZooKeeper takes.
var damages = map[string]string{
	"damaged":   `{"owner":"cut sho`,
	"oversized": `{"at_ms":1,"owner":"` + strings.Repeat("o", 1_040_000) + `"}`,
}

// damage is a service of its own, with a lock whose record is to be overwritten
// and a neighbour that must not notice.
type damage struct {
	t                 *testing.T
	root              string
	replicas          []*harness.Replica
	victim, neighbour harness.Answer
}

func newDamage(t *testing.T) *damage {
	t.Parallel()
	d := &damage{t: t, root: harness.NewRoot()}
	d.replicas = []*harness.Replica{cluster.Replica(t, d.root), cluster.Replica(t, d.root)}
	d.victim, d.neighbour = d.replicas[0].OK(t, harness.TakeWithoutKey("victim")), d.replicas[0].OK(t, harness.TakeWithoutKey("neighbour"))
	return d
}

// overwrite replaces the data of the victim's holder or waiter, and returns that node as it was.
func (d *damage) overwrite(holder bool, data string) harness.Znode {
	d.t.Helper()
	nodes := cluster.Tree(d.t).SettledLocks(d.t, d.root)
	i := slices.IndexFunc(nodes, func(z harness.Znode) bool {
		return z.Session != 0 && z.IsHolder() == holder && strings.Contains(z.Path, "/victim/")
	})
	require.GreaterOrEqual(d.t, i, 0, "there is no such node")

	conn, _, err := zk.Connect(harness.Addrs(cluster), harness.Patience, zk.WithLogger(log.New(io.Discard, "", 0)))
	harness.Must(d.t, err)
	defer conn.Close()
	_, err = conn.Set(nodes[i].Path, []byte(data), -1)
	harness.Must(d.t, err)
	return nodes[i]
}

// wantContained checks on each replica that the requests fail with the node's name,
// and that everything else works.
func (d *damage) wantContained(node harness.Znode, requests ...harness.Request) {
	t := d.t
	t.Helper()
	for _, replica := range d.replicas {
		for _, request := range requests {
			refusal := replica.Send(t, request).WantProblem(t, http.StatusServiceUnavailable, "unavailable")
			require.Contains(t, refusal.Problem.Detail, node.Path, "%v", request)
			require.Less(t, len(refusal.Body), 2000)
		}
		listed := replica.OK(t, harness.List("", 0, "")).Page.Locks
		require.Len(t, listed, 2)
		require.True(t, listed[0].HeldBy(d.neighbour.Lease.Token), "the list has %+v", listed)
		require.Equal(t, "held", listed[1].State)

		replica.OK(t, harness.Inspect("neighbour"))
		replica.OK(t, d.neighbour.Renewal())
		replica.OK(t, replica.OK(t, harness.TakeWithoutKey("another")).Release().Keyed())
		replica.OK(t, harness.Get("/readyz"))
	}
}

func TestABadRecordInAHolderFailsOnlyItsLock(t *testing.T) {
	t.Parallel()
	for name, data := range damages {
		t.Run(name, func(t *testing.T) {
			d := newDamage(t)
			node := d.overwrite(true, data)
			d.wantContained(node, harness.Inspect("victim"), harness.TakeWithoutKey("victim"), d.victim.Renewal(), d.victim.Release())

			// The message tells the operator to delete the node.
			harness.Must(t, cluster.Tree(t).Delete(node.Path))
			require.Greater(t, d.replicas[1].OK(t, harness.TakeWithoutKey("victim")).Lease.Token, d.victim.Lease.Token)
		})
	}
}

func TestABadRecordInAWaiterFailsOnlyTheInspectionOfItsLock(t *testing.T) {
	t.Parallel()
	for name, data := range damages {
		t.Run(name, func(t *testing.T) {
			d := newDamage(t)
			first, second := d.replicas[0], d.replicas[1]
			await := second.Begin(t, harness.Acquire("victim", harness.Claim{TTL: harness.Long, Wait: harness.Patience}))
			first.AwaitWaiters(t, "victim", 1)
			d.wantContained(d.overwrite(false, data), harness.Inspect("victim"))

			first.Send(t, harness.TakeWithoutKey("victim")).WantProblem(t, http.StatusConflict, "held")
			second.OK(t, d.victim.Renewal())
			first.OK(t, d.victim.Release().Keyed())
			first.WantHeld(t, await().Want(t, http.StatusOK).Lease)
		})
	}
}
