package contract_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	h "example.com/zklock/tests/harness"
)

func TestARepeatOnAnotherReplicaGetsTheSameTokenAndAFullLease(t *testing.T) {
	grant, replay := h.Extend(t, a.Caller, b.Caller, begin(t), func(grant h.Answer) h.Request { return grant.Request })
	require.False(t, grant.Lease.Replayed)
	require.True(t, replay.Lease.Replayed)
	a.Outwait(t, replay)
}

func TestConcurrentRepeatsShareOneGrant(t *testing.T) {
	request := h.Acquire(begin(t), h.Claim{TTL: long, Key: h.NewKey()})
	var answers []func() h.Answer
	for i := range 6 {
		answers = append(answers, either(i).Begin(t, request))
	}
	tokens, firsts := map[int64]bool{}, 0
	for _, await := range answers {
		lease := await().Want(t, http.StatusOK).Lease
		if tokens[lease.Token] = true; !lease.Replayed {
			firsts++
		}
	}
	require.Len(t, tokens, 1)
	require.Equal(t, 1, firsts)
}

func TestARepeatWithOtherParametersIsRefused(t *testing.T) {
	name, key := begin(t), h.NewKey()
	grant := a.OK(t, h.Acquire(name, h.Claim{TTL: long, Key: key}))
	for parameter, claim := range map[string]h.Claim{
		"ttl_seconds": {TTL: long / 2, Key: key},
		"owner":       {TTL: long, Key: key, Owner: "other"},
		"metadata":    {TTL: long, Key: key, Metadata: map[string]string{"k": "v"}},
	} {
		refusal := b.Send(t, h.Acquire(name, claim)).WantProblem(t, http.StatusUnprocessableEntity, "idempotency_mismatch")
		require.Contains(t, refusal.Problem.Detail, parameter)
	}
	b.WantHeld(t, grant.Lease)
}

func TestAKeyLivesWithOneGrantOfOneName(t *testing.T) {
	name, key := begin(t), h.NewKey()
	first := a.OK(t, h.Acquire(name, h.Claim{TTL: long, Key: key}))
	require.False(t, a.OK(t, h.Acquire(name+"-other", h.Claim{TTL: long, Key: key})).Lease.Replayed)
	a.Send(t, h.Acquire(name, h.Claim{TTL: long, Key: h.NewKey()})).Want(t, http.StatusConflict)

	a.OK(t, first.Release())
	second := b.OK(t, first.Request).Lease
	require.False(t, second.Replayed)
	require.Greater(t, second.Token, first.Lease.Token)
}
