package fairness_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

// Every holder that the far replica lists is gone before it can read that holder.
func TestAFarCallerIsAnsweredOnALockThatIsHandedOverWithoutPause(t *testing.T) {
	t.Parallel()
	for name, claim := range map[string]harness.Claim{"a lock": {Wait: wait}, "a semaphore": shared(2)} {
		t.Run(name, func(t *testing.T) {
			race(t, func(t *testing.T, near *harness.Replica, far farReplica) {
				ended := near.OK(t, acquire("x", claim))
				version := near.WantHeld(t, ended.Lease).Version
				near.OK(t, ended.Release())
				c := newCrowd(t, near)
				c.addJobs(8, "x", claim)

				wantState := func(t *testing.T, request harness.Request) {
					state := far.OK(t, request).State
					require.LessOrEqual(t, len(state.Holders), state.HolderCount)
					require.LessOrEqual(t, state.HolderCount, max(claim.MaxHolders, 1))
				}
				c.during(t, "GET", func(t *testing.T) { wantState(t, harness.Inspect("x")) })
				c.during(t, "blocking GET", func(t *testing.T) { wantState(t, harness.Watch("x", version, wait)) })
				c.during(t, "list", func(t *testing.T) { far.OK(t, harness.List("", 0, "")) })
				c.during(t, "PUT without a wait", func(t *testing.T) {
					answer := far.Send(t, acquire("x", harness.Claim{})).Want(t, http.StatusConflict, http.StatusOK)
					if answer.Status == http.StatusOK {
						near.OK(t, answer.Release())
					}
				})
				c.during(t, "renewal of an ended lease", func(t *testing.T) {
					far.Send(t, ended.Renewal()).WantProblem(t, http.StatusGone, "not_holder")
				})
				c.awaitBusy(t)
			})
		})
	}
}
