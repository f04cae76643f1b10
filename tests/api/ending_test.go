package api_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

const week = 7 * 24 * time.Hour

func TestARenewalLengthensALeaseAndNeverShortensIt(t *testing.T) {
	name := begin(t)
	request := harness.Acquire(name, harness.Claim{TTL: 5 * time.Second, Key: harness.NewKey()})
	grant := a.OK(t, request)
	token := grant.Lease.Token
	for i, ttl := range []time.Duration{harness.Long, week} {
		require.Equal(t, ttl.Seconds(), either(i+1).OK(t, harness.Lengthen(name, token, ttl)).Lease.TTLSeconds)
	}
	require.Contains(t, a.Send(t, harness.Lengthen(name, token, harness.Long)).WantProblem(t, http.StatusBadRequest, "invalid_request").Problem.Detail, "leave it out")
	require.Equal(t, week.Seconds(), b.OK(t, grant.Renewal()).Lease.TTLSeconds)
	require.Equal(t, week.Seconds(), a.OK(t, request).Lease.TTLSeconds)
	time.Sleep(time.Until(grant.Deadline().Add(time.Second)))
	b.WantHeld(t, grant.Lease)
}

func TestARevokedLeaseIsNotRenewedAndPassesOnAtItsRelease(t *testing.T) {
	prefix := begin(t)
	x, y := prefix+"/x", prefix+"/y"
	request := harness.Acquire(x, harness.Claim{TTL: harness.Long, Also: []string{y}, Key: harness.NewKey()})
	grant := a.OK(t, request)
	token := grant.Lease.Token
	a.OK(t, grant.Renewal())
	before := b.WantHeld(t, grant.Lease).Holders[0]
	for range 2 {
		require.True(t, b.Send(t, harness.Revoke(y, token)).Want(t, http.StatusAccepted).Lease.Revoked)
	}
	for i := range 2 {
		for _, again := range []harness.Request{grant.Renewal(), harness.Lengthen(y, token, week), request} {
			require.True(t, either(i).Send(t, again).WantProblem(t, http.StatusGone, "not_holder").Problem.Revoked)
		}
	}
	before.Revoked = true
	require.Equal(t, before, a.WantHeld(t, grant.Lease).Holders[0])
	a.Send(t, harness.TakeWithoutKey(y)).WantProblem(t, http.StatusConflict, "held")

	a.OK(t, grant.Release().Keyed())
	b.OK(t, harness.TakeWithoutKey(y))
	require.False(t, b.Send(t, harness.Revoke(y, token)).WantProblem(t, http.StatusGone, "not_holder").Problem.Revoked)
}

func TestARevokedLeaseLastsUntilItsDeadline(t *testing.T) {
	name := begin(t)
	grant := a.OK(t, harness.Acquire(name, harness.Claim{TTL: 5 * time.Second}))
	b.Send(t, harness.Revoke(name, grant.Lease.Token)).Want(t, http.StatusAccepted)
	b.Outwait(t, grant)
}

func TestAReleaseWithAKeyCanBeRepeatedOnAnyReplica(t *testing.T) {
	name := begin(t)
	grant := a.OK(t, harness.TakeWithoutKey(name))
	release := grant.Release().With("Idempotency-Key", harness.NewKey())
	for _, answer := range race(t, 4, release) {
		answer.Want(t, http.StatusNoContent)
	}
	next := b.OK(t, harness.TakeWithoutKey(name))
	b.OK(t, release)
	a.WantHeld(t, next.Lease)
	require.Len(t, a.ListAll(t, name, 0), 1)

	for _, other := range []harness.Request{
		grant.Release(),
		grant.Release().With("Idempotency-Key", "another"),
		harness.Release(name, grant.Lease.Token-1).With("Idempotency-Key", release.Header.Get("Idempotency-Key")),
	} {
		a.Send(t, other).WantProblem(t, http.StatusGone, "not_holder")
	}
}
