//go:build clients && unix

package conformance

import (
	"slices"
	"testing"
	"time"

	"example.com/zklock/tests/harness"
)

// scene is a stage for the scenarios that also run on a client's double. They see the service
// only through that client, and touch it only in ways that a double offers too.
type scene struct {
	*stage
	isDouble bool
	skipped  time.Duration // on the double's clock
	occupant harness.Answer
}

// TestServiceAndDoubles plays each rule on the real service too, so a double cannot drift from it.
func TestServiceAndDoubles(t *testing.T) {
	t.Parallel()
	for _, client := range clients {
		for place, isDouble := range map[string]bool{"service": false, "double": true} {
			t.Run(client.name+"/"+place, func(t *testing.T) {
				t.Parallel()
				playRules(t, client, isDouble)
			})
		}
	}
}

// playRules uses one adapter for as long as it behaves, since starting one is costly.
func playRules(t *testing.T, p program, isDouble bool) {
	start := func() *adapter {
		if isDouble {
			return startDouble(t, p)
		}
		return startAdapter(t, p, startProxy(t, service))
	}
	client := start()
	for _, rule := range rules {
		passed := t.Run(rule.name, func(t *testing.T) {
			s := &scene{stage: &stage{t: t, name: harness.NewKey(), client: client}, isDouble: isDouble}
			if verdict := judge(func() { rule.play(s) }); verdict != "" {
				t.Error(verdict)
			}
		})
		if !passed {
			client = start()
		}
	}
}

func (s *scene) now() time.Time { return time.Now().Add(s.skipped) }

func (s *scene) advance(d time.Duration) {
	s.call(command{Do: "advance", Seconds: d.Seconds()})
	s.skipped += d
}

// after lets time pass until something comes true, and demands that this is not before notBefore.
func (s *scene) after(notBefore time.Time, holds func() bool, what string) {
	if s.isDouble {
		s.advance(max(0, notBefore.Sub(s.now())/2))
		s.demand(!holds() || !s.now().Before(notBefore), "%s too soon", what)
		s.advance(max(0, notBefore.Sub(s.now())) + longWait)
		s.demand(holds(), "the clock has moved, but it is not so that %s", what)
		return
	}
	s.eventually(holds, "it never came about that "+what)
	s.demand(!s.now().Before(notBefore), "%s too soon", what)
}

// while is long where the clock can jump, so that only a jump can end it.
func (s *scene) while() time.Duration {
	if s.isDouble {
		return 48 * time.Hour
	}
	return 2 * time.Second
}

// terms are those of a request for the scene's lock.
func (s *scene) terms(do string) command {
	return command{Do: do, Name: s.name, Owner: clientOwner, TTLSeconds: longWait.Seconds()}
}

func (s *scene) begin(hold command) event {
	s.send(hold)
	return s.await("holding")
}

func (s *scene) end(do, outcome string) event {
	s.send(command{Do: do})
	return s.wantOutcome(outcome)
}

// refused demands that a single call fails so.
func (s *scene) refused(c command, outcome string) event {
	e := s.try(c)
	s.demand(e.Outcome == outcome, "%s of %q ended as %q, and not as %q: %s", c.Do, c.Name, e.Outcome, outcome, e.Detail)
	return e
}

func (s *scene) release(grant event) {
	s.call(command{Do: "release", Name: grant.Name, Token: grant.Token})
}

func (s *scene) look() event { return s.call(command{Do: "state", Name: s.name}) }

func (s *scene) isFree() bool { return s.look().State == "free" }

func (s *scene) wantState(want string) {
	got := s.look().State
	s.demand(got == want, "the lock is %s, and not %s", got, want)
}

// wantEnds demands a history of the scene's lock, newest first.
func (s *scene) wantEnds(want ...string) {
	var got []string
	for _, h := range s.call(command{Do: "history", Name: s.name, Limit: 100}).Holds {
		got = append(got, h.End)
	}
	s.demand(slices.Equal(got, want), "the holds ended as %q, and not as %q", got, want)
}

func (s *scene) awaitQueue() {
	s.eventually(func() bool { return slices.Equal(s.look().Waiters, []string{clientOwner}) }, "the client did not join the queue")
}

func (s *scene) makeBusy() (token int64) {
	if s.isDouble {
		return s.call(command{Do: "occupy", Name: s.name, Owner: occupantOwner}).Token
	}
	s.occupant = s.occupy()
	return s.occupant.Lease.Token
}

func (s *scene) makeFree() {
	if s.isDouble {
		s.call(command{Do: "free", Name: s.name})
		return
	}
	s.endLease(s.occupant.Release())
}

// lose ends the client's lease behind its back.
func (s *scene) lose(token int64) {
	if s.isDouble {
		s.call(command{Do: "lose", Name: s.name})
		return
	}
	s.endLease(harness.Release(s.name, token))
	s.awaitStop()
}

func (s *scene) awaitStop() {
	s.eventually(func() bool { return s.client.toldToStop.Load() != nil }, "the work was never told to stop")
}
