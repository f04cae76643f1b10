package api_test

import (
	"maps"
	"net/http"
	"strconv"
	"testing"
	"time"

	"example.com/zklock/tests/harness"
)

func TestAClaimIsShownInTheLeaseTheStateAndTheRefusal(t *testing.T) {
	name := begin(t)
	claim := harness.Claim{TTL: harness.Long, Owner: `billing "7" <é>`, Metadata: map[string]string{"job": "nightly\nrun", "区": ""}}
	grant := a.OK(t, harness.Acquire(name, claim))
	renewal := b.OK(t, grant.Renewal())
	refusal := b.Send(t, harness.TakeWithoutKey(name)).WantProblem(t, http.StatusConflict, "held")
	if len(refusal.Problem.Holders) != 1 {
		t.Fatalf("%v; want one holder", refusal)
	}
	if _, err := strconv.ParseUint(refusal.Header.Get("Retry-After"), 10, 32); err != nil {
		t.Errorf("a 409 needs Retry-After in seconds: %v", err)
	}
	for where, got := range map[string]harness.Holder{
		"grant": grant.Lease.Holder, "renewal": renewal.Lease.Holder,
		"state": b.WantHeld(t, grant.Lease).Holders[0], "refusal": refusal.Problem.Holders[0],
	} {
		if got.Token != grant.Lease.Token || got.Mode != "exclusive" || got.Owner != claim.Owner ||
			!maps.Equal(got.Metadata, claim.Metadata) || got.TTLSeconds != harness.Long.Seconds() {
			t.Errorf("the %s shows %+v; want %+v", where, got, claim)
		}
	}
	if l := grant.Lease; l.Name != name || l.Replayed || l.RenewAfterSeconds != 180 ||
		l.WaitedSeconds > grant.Answered.Sub(grant.Sent).Seconds() {
		t.Errorf("%v; want this name, no replay, renewal after 180 s, and no more waiting than the request took", grant)
	}
	if renewal.Lease.WaitedSeconds != 0 || renewal.Lease.Replayed {
		t.Errorf("%v; want no waiting and no replay", renewal)
	}
}

func TestAnExpiredHolderCanNeitherRenewNorRelease(t *testing.T) {
	name := begin(t)
	sleeper := a.OK(t, harness.Acquire(name, harness.Claim{TTL: 2 * time.Second}))
	successor := b.Outwait(t, sleeper)
	a.Send(t, sleeper.Renewal()).WantProblem(t, http.StatusGone, "not_holder")
	a.Send(t, sleeper.Release()).WantProblem(t, http.StatusGone, "not_holder")
	a.WantHeld(t, successor.Lease)
}

func TestARepeatedReleaseSparesTheNextHolder(t *testing.T) {
	name := begin(t)
	first := a.OK(t, harness.TakeWithoutKey(name))
	a.Send(t, first.Release()).Want(t, http.StatusNoContent)
	second := b.OK(t, harness.TakeWithoutKey(name))
	a.Send(t, first.Release()).WantProblem(t, http.StatusGone, "not_holder")
	a.WantHeld(t, second.Lease)
}

func TestRacingReleasesLeaveTheLockFree(t *testing.T) {
	name := begin(t)
	grant := a.OK(t, harness.TakeWithoutKey(name))
	released := 0
	for _, answer := range race(t, 8, grant.Release()) {
		if answer.Want(t, http.StatusNoContent, http.StatusGone).Status == http.StatusNoContent {
			released++
		}
	}
	if released != 1 {
		t.Errorf("%d releases of one token succeeded; want 1", released)
	}
	b.WantFree(t, name)
}

func TestRacingRenewalsOnTwoReplicasAllSucceed(t *testing.T) {
	grant := a.OK(t, harness.TakeWithoutKey(begin(t)))
	for range 5 {
		for _, answer := range race(t, 6, grant.Renewal()) {
			if answer.Want(t, http.StatusOK).Lease.Token != grant.Lease.Token {
				t.Fatalf("%v; want token %d", answer, grant.Lease.Token)
			}
		}
	}
	b.WantHeld(t, grant.Lease)
}

func TestARenewalCannotChangeTheTTL(t *testing.T) {
	grant := a.OK(t, harness.TakeWithoutKey(begin(t)))
	renewal := grant.Renewal()
	target := renewal.Target
	renewal.Target = target + "?ttl_seconds=1"
	b.Send(t, renewal).Want(t, http.StatusBadRequest)
	renewal.Target = target + "?ttl_seconds=600"
	b.OK(t, renewal)
}

func TestNamesThatShareABeginningAreIndependentLocks(t *testing.T) {
	base := begin(t)
	var grants []harness.Answer
	for i, name := range []string{"a", "a/b", "ab", "A", "a%2Fb", "a b", "a+b", "a?b#c", "a/🔒"} {
		grant := either(i).OK(t, harness.TakeWithoutKey(base+"/"+name))
		if grant.Lease.Name != base+"/"+name {
			t.Fatalf("%v; want the name to end in %q", grant, name)
		}
		grants = append(grants, grant)
	}
	for i, grant := range grants {
		a.OK(t, grant.Release().Keyed())
		b.WantFree(t, grant.Lease.Name)
		for _, other := range grants[i+1:] {
			b.WantHeld(t, other.Lease)
		}
	}
}

func TestVersionFollowsHoldersAndIgnoresRenewals(t *testing.T) {
	name := begin(t)
	version := func() string {
		t.Helper()
		onA, onB := a.OK(t, harness.Inspect(name)).State.Version, b.OK(t, harness.Inspect(name)).State.Version
		if onA != onB || onA == "" {
			t.Fatalf("the replicas give versions %q and %q", onA, onB)
		}
		return onA
	}
	free := version()
	grant := a.OK(t, harness.TakeWithoutKey(name))
	held := version()
	if held == free {
		t.Errorf("a grant left the version at %q", held)
	}
	b.OK(t, grant.Renewal())
	b.Send(t, harness.TakeWithoutKey(name)).Want(t, http.StatusConflict)
	if now := version(); now != held {
		t.Errorf("a renewal and a refusal changed the version from %q to %q", held, now)
	}
	b.OK(t, grant.Release().Keyed())
	if version() == held {
		t.Errorf("a release left the version at %q", held)
	}
	a.OK(t, harness.TakeWithoutKey(name))
	if version() == held {
		t.Errorf("two holders in turn have the version %q", held)
	}
}
