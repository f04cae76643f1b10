package api_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"example.com/zklock/tests/harness"
)

func keyed(name, key string) harness.Request {
	return harness.Acquire(name, harness.Claim{TTL: harness.Long, Key: key})
}

func TestARepeatOnAnotherReplicaGetsTheSameTokenAndAFullLease(t *testing.T) {
	repeat := func(grant harness.Answer) harness.Request { return grant.Request }
	grant, replay := harness.Extend(t, a.Caller, b.Caller, begin(t), repeat)
	if grant.Lease.Replayed || !replay.Lease.Replayed {
		t.Errorf("want only the second to be a replay:\n%v\n%v", grant, replay)
	}
	a.Outwait(t, replay)
}

func TestConcurrentRepeatsGetOneToken(t *testing.T) {
	name := begin(t)
	for range 5 {
		answers := race(t, 6, keyed(name, harness.NewKey()))
		originals := 0
		for _, answer := range answers {
			if answer.Want(t, http.StatusOK).Lease.Token != answers[0].Lease.Token {
				t.Fatalf("one key got two tokens:\n%v\n%v", answers[0], answer)
			}
			if !answer.Lease.Replayed {
				originals++
			}
		}
		if originals > 1 {
			t.Fatalf("%d answers claim to be the original grant", originals)
		}
		a.WantHeld(t, answers[0].Lease)
		b.OK(t, answers[0].Release().Keyed())
	}
}

func TestAKeyRepeatedWithOtherParametersIsRefused(t *testing.T) {
	name, key := begin(t), harness.NewKey()
	grant := a.OK(t, keyed(name, key))
	for parameter, claim := range map[string]harness.Claim{
		"ttl_seconds": {Key: key, TTL: time.Second},
		"owner":       {Key: key, TTL: harness.Long, Owner: "other"},
		"metadata":    {Key: key, TTL: harness.Long, Metadata: map[string]string{"k": "v"}},
	} {
		answer := b.Send(t, harness.Acquire(name, claim)).WantProblem(t, http.StatusUnprocessableEntity, "idempotency_mismatch")
		if !strings.Contains(answer.Problem.Detail, parameter) {
			t.Errorf("%v; want it to name %s", answer, parameter)
		}
	}
	b.WantHeld(t, grant.Lease)
}

func TestAKeyIsScopedToItsNameAndItsGrant(t *testing.T) {
	name, key := begin(t), harness.NewKey()
	first := a.OK(t, keyed(name, key))
	b.Send(t, keyed(name, harness.NewKey())).WantProblem(t, http.StatusConflict, "held")
	b.Send(t, harness.TakeWithoutKey(name)).WantProblem(t, http.StatusConflict, "held")

	otherName := b.OK(t, harness.Acquire(name+"-2", harness.Claim{TTL: harness.Long, Owner: "other", Key: key}))
	a.OK(t, first.Release().Keyed())
	afterRelease := b.OK(t, keyed(name, key))
	for _, grant := range []harness.Answer{otherName, afterRelease} {
		if grant.Lease.Replayed || grant.Lease.Token == first.Lease.Token {
			t.Errorf("%v; want a new grant, not token %d", grant, first.Lease.Token)
		}
	}
}
