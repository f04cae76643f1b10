package api_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

func TestAFinishedLeaseKeepsItsLocksAndCannotBeRenewed(t *testing.T) {
	prefix := begin(t)
	x, y := prefix+"/x", prefix+"/y"
	request := harness.Acquire(x, harness.Claim{TTL: harness.Long, Owner: "job", Also: []string{y}, BlockOn: "failure", Key: harness.NewKey()})
	grant := a.OK(t, request)
	token := grant.Lease.Token
	b.OK(t, harness.Finish(y, token, harness.Long)) // as long as the TTL, so that only the data differs
	for i := range 2 {
		require.False(t, either(i).Send(t, grant.Renewal()).WantProblem(t, http.StatusGone, "not_holder").Problem.Revoked)
		require.True(t, either(i).Send(t, request).WantProblem(t, http.StatusConflict, "held").Problem.Holders[0].Finished)
		either(i).OK(t, harness.Finish(x, token, week).Keyed())
	}
	holder := a.WantHeld(t, grant.Lease).Holders[0]
	require.True(t, holder.Finished)
	require.Equal(t, harness.Long.Seconds(), holder.TTLSeconds, "a repeat changed it")

	a.OK(t, harness.Fail(x, token).Keyed())
	for _, name := range []string{x, y} {
		b.WantFree(t, name)
		require.Equal(t, []string{"job released"}, story(b.Holds(t, name)))
	}
}

func TestAFinishedLeaseEndsAfterItsTimeWhateverItsTTL(t *testing.T) {
	for _, c := range []struct{ ttl, keep time.Duration }{{harness.Long, time.Millisecond}, {harness.Long, 2 * time.Second}, {12 * time.Second, 15 * time.Second}} {
		t.Run(c.keep.String(), func(t *testing.T) {
			name := begin(t)
			grant := a.OK(t, harness.Acquire(name, harness.Claim{TTL: c.ttl, Owner: "job", BlockOn: "expiry"}))
			finish := harness.Finish(name, grant.Lease.Token, c.keep).With("Idempotency-Key", "k")
			finished := a.OK(t, finish)
			next := b.OK(t, harness.Acquire(name, harness.Claim{TTL: harness.Long, Wait: harness.Long, History: true}))
			require.GreaterOrEqual(t, next.Answered.Sub(finished.Sent), c.keep)
			require.Equal(t, "released", next.Lease.Previous.End)
			if repeat := b.Send(t, finish); repeat.Answered.Sub(finished.Sent) < 10*time.Second {
				repeat.Want(t, http.StatusNoContent)
			}
			b.WantHeld(t, next.Lease)
		})
	}
}

func TestKeepingALockDoesNotUndoARevocation(t *testing.T) {
	name := begin(t)
	token := a.OK(t, harness.TakeWithoutKey(name)).Lease.Token
	b.Send(t, harness.Revoke(name, token)).Want(t, http.StatusAccepted)
	a.OK(t, harness.Finish(name, token, week).Keyed())
	b.WantFree(t, name)
}
