//go:build clients && unix

// These scenarios are the rules of a lock, which the service and every double must share.

package conformance

import (
	"slices"
	"time"
)

var rules = []struct {
	name string
	play func(*scene)
}{
	{"tokens rise, and a stale one does nothing", risingTokens},
	{"a busy lock", busyLock},
	{"a wait that runs out", waitRunsOut},
	{"a lost lease", lostLease},
	{"a lease that nobody renews", expiry},
	{"a lease that renews itself", selfRenewal},
	{"a revocation", revocation},
	{"shared holders and a waiting writer", sharedHolders},
	{"a semaphore", semaphore},
	{"all of several names", allNames},
	{"one of several names", oneName},
	{"bad requests", badRequests},
	{"a block", block},
	{"keep after a success", keepAfterSuccess},
	{"keep after a failure", keepAfterFailure},
	{"max_hold", maxHold},
	{"renewing many", renewingMany},
	{"a hold inside a hold", nesting},
	{"a shared hold inside a shared hold", sharedNesting},
}

func risingTokens(s *scene) {
	stale := s.call(s.terms("grant"))
	s.release(stale)
	current := s.call(s.terms("grant"))
	s.demand(current.Token > stale.Token, "token %d came after %d", current.Token, stale.Token)
	for _, do := range []string{"renew", "release", "revoke"} {
		s.refused(command{Do: do, Name: s.name, Token: stale.Token}, "not_holder")
	}
	s.call(command{Do: "renew", Name: s.name, Token: current.Token})
	s.demand(s.call(command{Do: "usage"}).MaxBytes > 0, "the usage has no bound")
	s.wantEnds()
}

func busyLock(s *scene) {
	want := []holder{{Owner: occupantOwner, Token: s.makeBusy()}}
	hold := s.terms("hold")
	s.send(hold)
	got := s.wantOutcome("held").Holders
	s.demand(slices.Equal(got, want), "the error names the holders %v, and not %v", got, want)

	hold.WaitSeconds = longWait.Seconds()
	s.send(hold)
	s.awaitQueue()
	s.makeFree()
	s.demand(s.await("holding").Token > want[0].Token, "the waiter's token did not rise")
	s.end("finish", "done")
	s.wantState("free")
}

func waitRunsOut(s *scene) {
	s.makeBusy()
	hold := s.terms("hold")
	hold.WaitSeconds = s.while().Seconds()
	asked := s.now()
	s.send(hold)
	if s.isDouble {
		s.awaitQueue()
		s.advance(s.while() + time.Second)
	}
	s.wantOutcome("held")
	s.demand(s.now().Sub(asked) >= s.while(), "the wait was given up too soon")
	s.demand(len(s.look().Waiters) == 0, "the call has ended, but the client still has a place")
}

func lostLease(s *scene) {
	hold := s.terms("hold")
	hold.TTLSeconds = ttl.Seconds()
	s.lose(s.begin(hold).Token)
	s.demand(s.checkSaysLost(), "the check passed after the loss")
	s.awaitStop()
	s.end("finish", "lost")
	s.wantState("free")
}

func expiry(s *scene) {
	terms := s.terms("grant")
	terms.History = true
	terms.TTLSeconds = 2 * s.while().Seconds()
	asked := s.now()
	grant := s.call(terms)
	s.after(asked.Add(2*s.while()), s.isFree, "the lease expired")
	s.refused(command{Do: "renew", Name: s.name, Token: grant.Token}, "not_holder")
	previous := s.call(terms).Previous
	s.demand(previous.Token == grant.Token && previous.End == "expired", "the previous hold is %+v", previous)
}

// selfRenewal needs no time to pass on the service, where other scenarios outlast a TTL.
func selfRenewal(s *scene) {
	terms := s.terms("acquire")
	terms.TTLSeconds = ttl.Seconds()
	s.call(terms)
	if s.isDouble {
		s.advance(s.while())
	}
	s.demand(len(s.call(command{Do: "lost"}).Names) == 0, "a lease that renews itself was lost")
	s.refused(s.terms("grant"), "held")
	s.call(command{Do: "drop", Name: s.name})
	s.wantState("free")
}

func revocation(s *scene) {
	grant := s.call(s.terms("grant"))
	s.call(command{Do: "revoke", Name: s.name, Token: grant.Token, Reason: "stuck"})
	s.refused(command{Do: "renew", Name: s.name, Token: grant.Token}, "revoked")
	s.wantState("held")
	s.call(command{Do: "release", Name: s.name, Token: grant.Token, KeepSeconds: longWait.Seconds()})
	s.wantState("free")
}

func sharedHolders(s *scene) {
	reader := s.terms("grant")
	reader.Shared = true
	readers := []event{s.call(reader), s.call(reader)}
	writer := s.terms("hold")
	writer.WaitSeconds = longWait.Seconds()
	s.send(writer)
	s.awaitQueue()
	s.refused(reader, "held")

	reader.Priority = 1
	for _, grant := range append(readers, s.call(reader)) {
		s.demand(len(s.look().Waiters) == 1, "the writer got in beside a reader")
		s.release(grant)
	}
	s.await("holding")
	s.refused(reader, "held")
	s.end("finish", "done")
}

func semaphore(s *scene) {
	terms := s.terms("grant")
	terms.MaxHolders = 2
	first, second := s.call(terms), s.call(terms)
	s.demand(first.Slot+second.Slot == 1, "the slots are %d and %d", first.Slot, second.Slot)
	s.refused(terms, "held")
	s.release(second)
	terms.Do = "hold"
	slot := s.begin(terms).Slot
	s.demand(slot == second.Slot, "the free slot is %d, but the work has %d", second.Slot, slot)
	s.end("finish", "done")
}

func allNames(s *scene) {
	both := s.terms("grant")
	both.Name = s.name + "/other"
	both.Also = []string{s.name}
	s.makeBusy()
	s.refused(both, "held")
	s.demand(len(s.call(command{Do: "list", Name: s.name}).Locks) == 1, "a refused request has taken one of its names")
	s.makeFree()
	grant := s.call(both)
	s.demand(slices.Equal(s.look().Holders, []holder{{clientOwner, grant.Token}}), "the second name lacks the grant's token")
	s.release(grant)
	s.wantState("free")
}

func oneName(s *scene) {
	either := s.terms("grant")
	either.Or = []string{s.name + "/other"}
	first, second := s.call(either), s.call(either)
	s.demand(first.Name == s.name && second.Name == either.Or[0], "the names came as %q and %q", first.Name, second.Name)
	s.refused(either, "held")
	either.Do = "hold"
	either.WaitSeconds = longWait.Seconds()
	s.send(either)
	s.awaitQueue()
	s.release(second)
	s.demand(s.await("holding").Name == second.Name, "the work was told another name than it has")
	s.demand(len(s.look().Waiters) == 0, "the grant has not left the other queue")
	s.end("finish", "done")
}

func badRequests(s *scene) {
	for _, spoil := range []func(*command){
		func(c *command) { c.Name += "//x" },
		func(c *command) { c.Name += " " },
		func(c *command) { c.TTLSeconds = 0.5 },
		func(c *command) { c.Priority = 101 },
		func(c *command) { c.Shared, c.BlockOn = true, "expiry" },
		func(c *command) { c.Or, c.Also = []string{"a"}, []string{"b"} },
	} {
		terms := s.terms("grant")
		spoil(&terms)
		s.refused(terms, "invalid")
	}
	terms := s.terms("grant")
	terms.Name += "/\u00e9"
	s.call(terms)
	terms.Name = s.name + "/e\u0301" // It is the same in NFC.
	s.refused(terms, "held")
}

func block(s *scene) {
	hold := s.terms("hold")
	hold.BlockOn = "failure"
	token := s.begin(hold).Token
	s.end("fail", "failed")
	s.wantState("blocked")
	s.demand(s.refused(s.terms("grant"), "blocked").BlockedBy.Token == token, "the refusal does not name the hold")
	s.demand(len(s.call(command{Do: "list", Name: s.name, Blocked: true}).Locks) == 1, "the blocked lock is not listed")
	s.refused(command{Do: "clear", Name: s.name, Token: token + 1, Reason: "wrong"}, "not_holder")

	hold.WaitSeconds = longWait.Seconds()
	s.send(hold)
	s.awaitQueue()
	s.call(command{Do: "clear", Name: s.name, Token: token, Reason: "repaired"})
	previous := s.await("holding").Previous
	s.demand(previous.End == "failed" && previous.ClearReason == "repaired", "the previous hold is %+v", previous)
	s.end("finish", "done")
	s.wantEnds("released", "failed")
}

func keepAfterSuccess(s *scene) {
	hold := s.terms("hold")
	hold.History = true
	hold.KeepSeconds = 2 * s.while().Seconds()
	asked := s.now()
	s.begin(hold)
	s.end("finish", "done")
	s.wantEnds("released")
	s.after(asked.Add(2*s.while()), s.isFree, "the keep ended")
	s.wantEnds("released")

	hold.KeepSeconds = longWait.Seconds()
	token := s.begin(hold).Token
	s.end("finish", "done")
	s.send(hold)
	s.wantOutcome("held")
	locks := s.call(command{Do: "list", Name: s.name}).Locks
	s.demand(slices.Equal(locks, []listed{{Name: s.name, Finished: true}}), "the locks are %+v", locks)
	s.refused(command{Do: "renew", Name: s.name, Token: token}, "not_holder")
	s.call(command{Do: "release", Name: s.name, Token: token})
	s.wantState("free")
}

func keepAfterFailure(s *scene) {
	hold := s.terms("hold")
	hold.History = true
	hold.KeepSeconds = longWait.Seconds()
	s.begin(hold)
	s.end("fail", "failed")
	s.wantState("free")
	s.wantEnds("failed")
}

func maxHold(s *scene) {
	hold := s.terms("hold")
	hold.History = true
	hold.TTLSeconds = 2 * longWait.Seconds()
	hold.KeepSeconds = longWait.Seconds()
	hold.MaxHoldSeconds = s.while().Seconds()
	asked := s.now()
	s.begin(hold)
	s.after(asked.Add(s.while()), s.checkSaysLost, "max_hold ended the lease")
	s.awaitStop()
	s.end("finish", "lost")
	s.wantState("free")
	if !s.isDouble { // A double may let the lease run out within the jump.
		s.wantEnds("failed")
	}
}

func renewingMany(s *scene) {
	var leases []leaseID
	for _, suffix := range []string{"/good", "/released", "/revoked"} {
		terms := s.terms("grant")
		terms.Name += suffix
		leases = append(leases, leaseID{terms.Name, s.call(terms).Token})
	}
	s.call(command{Do: "release", Name: leases[1].Name, Token: leases[1].Token})
	s.call(command{Do: "revoke", Name: leases[2].Name, Token: leases[2].Token})
	got, want := s.call(command{Do: "renew_many", Leases: leases}).Outcomes, []string{"done", "not_holder", "revoked"}
	s.demand(slices.Equal(got, want), "the renewals ended as %q, and not as %q", got, want)
}

// wantNested asks from inside the work, with a wait that would outlast the test.
func (s *scene) wantNested(outcome string, change func(*command)) {
	inner := s.terms("nest")
	inner.WaitSeconds = time.Hour.Seconds()
	change(&inner)
	s.send(inner)
	e := s.await("nested")
	s.demand(e.Outcome == outcome, "%+v ended as %q, and not as %q: %s", inner, e.Outcome, outcome, e.Detail)
}

func nesting(s *scene) {
	second, free := s.name+"/\u00e9", s.name+"/free"
	outer := s.terms("hold")
	outer.Also = []string{second}
	s.begin(outer)
	s.wantNested("deadlock", func(*command) {})
	s.wantNested("deadlock", func(c *command) { c.Shared = true })
	s.wantNested("deadlock", func(c *command) { c.Name += "/e\u0301" })
	s.wantNested("deadlock", func(c *command) { c.Name, c.Also = free, []string{second} })
	s.wantNested("deadlock", func(c *command) { c.Or = []string{second} })
	s.wantNested("done", func(c *command) { c.Or = []string{free} })
	s.wantNested("done", func(c *command) { c.Name = free })
	s.refused(s.terms("grant"), "held") // It comes from outside the work.
	s.end("finish", "done")
}

func sharedNesting(s *scene) {
	outer := s.terms("hold")
	outer.Shared = true
	s.begin(outer)
	s.wantNested("done", func(c *command) { c.Shared = true })
	s.wantNested("done", func(c *command) { c.MaxHolders = 2 })
	s.wantNested("deadlock", func(c *command) { c.MaxHolders = 1 })
	s.wantNested("deadlock", func(*command) {})
	s.end("finish", "done")
}
