package fairness_test

import (
	"context"
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

// bystanders are users of a far replica who have nothing to do with another's trouble:
// a holder that renews on time, and waiters whose waits end one after another.
type bystanders struct {
	far     farReplica
	keeper  *harness.Load
	holders []harness.Answer // of the locks that the waiters ask for
}

func newBystanders(t *testing.T, far farReplica) *bystanders {
	t.Helper()
	b := &bystanders{far: far, keeper: harness.NewLoad(t)}
	b.holders = far.AllOK(t, 20, func(i int) harness.Request { return acquire(fmt.Sprint("awaited-", i), harness.Claim{}) })
	b.keeper.Keep(far.Do, far.OK(t, acquire("kept", harness.Claim{TTL: 5 * time.Second})))
	return b
}

// waitInVain has a waiter ask for each lock, the first of them for the shortest time.
func (b *bystanders) waitInVain(t *testing.T, shortest time.Duration) {
	t.Helper()
	var waiters []func() harness.Answer
	for i, holder := range b.holders {
		claim := harness.Claim{Wait: shortest + time.Duration(i)*100*time.Millisecond}
		waiters = append(waiters, b.far.Begin(t, acquire(holder.Lease.Name, claim)))
	}
	var wrong []string
	for _, await := range waiters {
		if answer := await(); answer.Status != http.StatusConflict {
			wrong = append(wrong, answer.String())
		}
	}
	assert.Empty(t, wrong, "a wait must end with 409")
}

// wantUnharmed checks that the lease was kept, and that no waiter has stayed behind.
func (b *bystanders) wantUnharmed(t *testing.T) {
	t.Helper()
	b.keeper.Stop()
	assert.Empty(t, b.keeper.Losses())
	var blocked []string
	for _, state := range b.far.ListAll(t, "awaited-", 0) {
		if state.WaiterCount > 0 {
			blocked = append(blocked, state.Name)
		}
	}
	require.Empty(t, blocked, "these locks are blocked by waiters that have left")
}

func TestAFloodOnOneLockCostsNoLeaseAndNoOtherLock(t *testing.T) {
	root := harness.NewRoot()
	flooded := replicaAt(t, root, nextDoor)
	others := newBystanders(t, replicaAt(t, root, overseas))
	others.keeper.Keep(flooded.Do, flooded.OK(t, acquire("kept-beside", harness.Claim{TTL: 5 * time.Second})))

	flood := newCrowd(t, flooded.Replica)
	for range 400 {
		flood.Repeat(func(context.Context) {
			flood.send(acquire("x", harness.Claim{Mode: "shared", TTL: time.Second}), http.StatusOK)
		})
	}
	flood.awaitBusy(t)
	// The waits outlast --request-timeout, at which the excess of the flood is answered.
	others.waitInVain(t, 5*time.Second)
	beside := flooded.Send(t, acquire("beside", harness.Claim{}))
	assert.Equal(t, http.StatusOK, beside.Status, "%v", beside)
	flood.Stop()
	others.wantUnharmed(t)
}

// After a lost reply, a replica shuts out its own late writes. It must not shut out
// those of another, which could then never write again.
func TestAReplicaThatKeepsLosingRepliesCostsAnotherNothing(t *testing.T) {
	t.Parallel()
	root := harness.NewRoot()
	troubled := replicaAt(t, root, 0)
	others := newBystanders(t, replicaAt(t, root, overseas))

	drops := harness.NewLoad(t)
	var dropped atomic.Int64
	drops.Repeat(func(ctx context.Context) {
		if troubled.link.DropReply(harness.Does(harness.OpCreate, "/dropped-")).Wait(ctx) == nil {
			dropped.Add(1)
		}
	})
	c := newCrowd(t, troubled.Replica)
	for range 4 {
		c.Repeat(func(context.Context) {
			c.send(acquire("dropped-"+harness.NewKey(), harness.Claim{TTL: 5 * time.Second}), http.StatusOK, http.StatusServiceUnavailable)
		})
	}
	others.waitInVain(t, 2*time.Second)
	t.Logf("%d replies were dropped", dropped.Load())
	require.Positive(t, dropped.Load(), "replies dropped")
	drops.Stop()
	c.Stop()
	others.wantUnharmed(t)
}
