package contention_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"example.com/zklock/tests/harness"
)

// The replica keeps its session, and with it the head of the queue, but cannot
// open the session that a new lease needs.
func TestAReplicaThatCannotConnectGivesUpItsTurnAndIsNotReady(t *testing.T) {
	t.Parallel()
	for name, block := range map[string]func(*harness.Wiretap){
		"refused": (*harness.Wiretap).RefuseNew,
		"ignored": (*harness.Wiretap).IgnoreNew,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			root, tap := harness.NewRoot(), cluster.Wiretap(t)
			stuck, healthy := cluster.Replica(t, root, tap.Addrs()...), cluster.Replica(t, root)
			holder := healthy.OK(t, harness.Take("x"))
			stuck.Begin(t, harness.Acquire("x", harness.Claim{TTL: time.Minute, Wait: harness.Long}))
			healthy.AwaitWaiters(t, "x", 1)
			next := healthy.Begin(t, harness.Acquire("x", harness.Claim{TTL: harness.Long, Wait: 40 * time.Second}))
			healthy.AwaitWaiters(t, "x", 2)

			block(tap)
			time.Sleep(2 * time.Second) // A session that is already open takes new leases for up to a second.
			healthy.OK(t, holder.Release())
			healthy.WantHeld(t, next().Want(t, http.StatusOK).Lease)
			harness.Eventually(t, func() error {
				if answer := stuck.Send(t, harness.Get("/readyz")); answer.Status != http.StatusServiceUnavailable {
					return fmt.Errorf("%v; want 503 from a replica that can grant nothing", answer)
				}
				return nil
			})

			// A load balancer sends it only probes now, so those must be enough to recover.
			tap.AcceptNew()
			harness.Must(t, stuck.WaitReady(harness.Context(t)))
			stuck.Settle(t, harness.Take("y")).Want(t, http.StatusOK)
		})
	}
}
