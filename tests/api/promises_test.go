package api_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"example.com/zklock/tests/harness"
)

func TestPromiseExclusion(t *testing.T) {
	name := begin(t)
	for range 10 {
		// One owner for all: it is a label, and gives no right of re-entry.
		answers := race(t, 12, harness.Acquire(name, harness.Claim{TTL: harness.Long, Owner: "same"}))
		var grants []harness.Answer
		for _, answer := range answers {
			if answer.Status == http.StatusOK {
				grants = append(grants, answer)
			} else {
				answer.WantProblem(t, http.StatusConflict, "held")
			}
		}
		if len(grants) != 1 {
			t.Fatalf("%d of %d racing callers were granted the lock: %v", len(grants), len(answers), grants)
		}
		a.WantHeld(t, grants[0].Lease)
		b.OK(t, grants[0].Release().Keyed())
	}
}

func TestPromiseALeaseIsNeverCutShort(t *testing.T) {
	t.Parallel()
	for _, ttl := range []time.Duration{time.Second, 1500 * time.Millisecond, 3 * time.Second} {
		t.Run("granted for "+ttl.String(), func(t *testing.T) {
			b.Outwait(t, a.OK(t, harness.Acquire(begin(t), harness.Claim{TTL: ttl})))
		})
	}
	t.Run("renewed", func(t *testing.T) {
		_, renewal := harness.Extend(t, a.Caller, b.Caller, begin(t), harness.Answer.Renewal)
		a.Outwait(t, renewal)
	})
}

func TestPromiseASilentHolderLosesTheLock(t *testing.T) {
	name := begin(t)
	grant := a.OK(t, harness.Acquire(name, harness.Claim{TTL: 2 * time.Second}))
	// Nothing that others do may keep the lease alive.
	harness.Eventually(t, func() error {
		a.Send(t, harness.Renew(name, grant.Lease.Token+1)).WantProblem(t, http.StatusGone, "not_holder")
		if answer := a.OK(t, harness.Inspect(name)); !answer.State.Free() {
			return fmt.Errorf("still held: %v", answer)
		}
		return nil
	})
	b.Send(t, grant.Renewal()).WantProblem(t, http.StatusGone, "not_holder")
	b.OK(t, harness.TakeWithoutKey(name))
}

func TestPromiseTokensOnlyRise(t *testing.T) {
	name := begin(t)
	var last int64
	for i := range 40 {
		grant := either(i).OK(t, harness.TakeWithoutKey(name))
		if grant.Lease.Token <= last {
			t.Fatalf("token %d was granted after %d", grant.Lease.Token, last)
		}
		last = grant.Lease.Token
		either(i/2).OK(t, grant.Release().Keyed())
	}
}

func TestPromiseAStaleTokenHarmsNobody(t *testing.T) {
	name := begin(t)
	earlier := a.OK(t, harness.TakeWithoutKey(name))
	a.OK(t, earlier.Release().Keyed())
	elsewhere := a.OK(t, harness.TakeWithoutKey(name+"-elsewhere"))
	holder := b.OK(t, harness.Acquire(name, harness.Claim{TTL: 3 * time.Second}))

	token := holder.Lease.Token
	for i, stale := range []int64{earlier.Lease.Token, elsewhere.Lease.Token, token - 1, token + 1, token + 1<<32} {
		either(i).Send(t, harness.Release(name, stale)).WantProblem(t, http.StatusGone, "not_holder")
		either(i).Send(t, harness.Renew(name, stale)).WantProblem(t, http.StatusGone, "not_holder")
	}
	a.Outwait(t, holder)
	b.WantHeld(t, elsewhere.Lease)
}

func TestPromiseReplicasAreStateless(t *testing.T) {
	name := begin(t)
	for route := range 16 { // every way to spread four requests over two replicas
		grant := either(route).OK(t, harness.TakeWithoutKey(name))
		if renewal := either(route>>1).OK(t, grant.Renewal()); renewal.Lease.Token != grant.Lease.Token {
			t.Fatalf("%v; want token %d", renewal, grant.Lease.Token)
		}
		either(route>>2).WantHeld(t, grant.Lease)
		either(route>>3).OK(t, grant.Release().Keyed())
		either(route>>2).WantFree(t, name)
	}
}
