//go:build clients && unix

package conformance

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"example.com/zklock/tests/harness"
)

const (
	// ttl is long so that a busy machine cannot fail a good client. The tightest
	// bound in any scenario is the fifth of it that clients leave for stopping.
	ttl = 20 * time.Second
	// longWait outlasts every scenario.
	longWait = 4 * time.Minute

	clientOwner   = "the client"
	rivalOwner    = "the rival"
	occupantOwner = "the occupant"
)

// stage is one client with one lock to itself, for one scenario. Its methods
// end the scenario with a complaint if the client misbehaves. Trouble that is not
// the client's doing fails the test directly.
type stage struct {
	t      *testing.T
	name   string // of the lock
	client *adapter
	proxy  *proxy // in front of the replica that the client tries first

	// A scenario may set these terms before the client asks.
	history  bool
	blockOn  string
	priority int
	keep     time.Duration
	maxHold  time.Duration
	// firstChoice makes the client ask for that lock, and for the stage's own only in "or".
	firstChoice string

	// leaseNames has the name that each work was told.
	leaseNames []string
	// previous is what the latest work was told of the hold before it.
	previous hold

	// These are set only if the scenario has a victim.
	victim *harness.Replica // behind proxy
	spare  *proxy           // in front of the service
}

// complaint says how a client has failed in its duties.
type complaint string

// play runs a scenario, and returns the complaint that ended it, if any.
func play(t *testing.T, sc scenario, p program) complaint {
	s := &stage{t: t, name: harness.NewKey()}
	if sc.hasVictim {
		s.victim = cluster.Replica(t, root)
		s.proxy, s.spare = startProxy(t, s.victim), startProxy(t, service)
		s.client = startAdapter(t, p, s.proxy, s.spare)
	} else {
		s.proxy = startProxy(t, service)
		s.client = startAdapter(t, p, s.proxy)
	}
	return judge(func() { sc.play(s) })
}

// judge returns the complaint that ends a scenario, if one does.
func judge(play func()) (verdict complaint) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case complaint:
			verdict = cause
		default:
			panic(cause)
		}
	}()
	play()
	return ""
}

// demand ends the scenario with a complaint unless ok is true.
func (s *stage) demand(ok bool, format string, args ...any) {
	if !ok {
		panic(complaint(fmt.Sprintf(format, args...)))
	}
}

// eventually demands that something comes true within a TTL and a half.
func (s *stage) eventually(holds func() bool, otherwise string) {
	for limit := time.Now().Add(ttl * 3 / 2); !holds(); time.Sleep(100 * time.Millisecond) {
		s.demand(time.Now().Before(limit), "%s", otherwise)
	}
}

func (s *stage) send(c command) { harness.Must(s.t, s.client.send(c)) }

func (s *stage) await(kind string) event {
	e, err := s.client.await(kind)
	s.demand(err == nil, "%v", err)
	return e
}

func (s *stage) state() harness.State {
	return service.Settle(s.t, harness.Inspect(s.name)).Want(s.t, http.StatusOK).State
}

// ask makes the client ask for the lock.
func (s *stage) ask(wait time.Duration) {
	c := command{
		Do: "hold", Name: s.name, Owner: clientOwner, TTLSeconds: ttl.Seconds(), WaitSeconds: wait.Seconds(),
		History: s.history, BlockOn: s.blockOn, Priority: s.priority,
		KeepSeconds: s.keep.Seconds(), MaxHoldSeconds: s.maxHold.Seconds(),
	}
	if s.firstChoice != "" {
		c.Name = s.firstChoice
		c.Or = []string{s.name}
	}
	s.send(c)
}

// try has the client make a single call.
func (s *stage) try(c command) event {
	s.send(c)
	return s.await("answered")
}

// call demands that a single call succeeds.
func (s *stage) call(c command) event {
	e := s.try(c)
	s.demand(e.Outcome == "", "%s of %q ended as %q: %s", c.Do, c.Name, e.Outcome, e.Detail)
	return e
}

// working waits for the work to begin, and returns its token.
func (s *stage) working() int64 {
	e, err := s.client.await("holding")
	state := s.state()
	s.demand(err == nil || !heldBy(state, clientOwner), "the client was granted the lock, but did not use it: %v", err)
	s.demand(err == nil, "%v", err)
	s.demand(state.HeldBy(e.Token), "the work has token %d, but the holders are %+v", e.Token, state.Holders)
	s.previous = e.Previous
	s.leaseNames = append(s.leaseNames, e.Name)
	return e.Token
}

// hold makes the client take the free lock, and returns the token.
func (s *stage) hold() int64 {
	s.ask(0)
	return s.working()
}

// firstGrant is the token of the first grant that passed the proxy.
func (s *stage) firstGrant() int64 {
	var lease harness.Lease
	harness.Must(s.t, json.Unmarshal(s.proxy.answered(acquire, http.StatusOK)[0].answer.body, &lease))
	return lease.Token
}

// checkSaysLost returns what the client's check says now.
func (s *stage) checkSaysLost() bool {
	s.send(command{Do: "check"})
	s.await("blocking")
	return s.await("checked").Lost
}

func (s *stage) wantOutcome(outcome string) event {
	e := s.await("ended")
	s.demand(e.Outcome == outcome, "the call ended as %q, and not as %q: %s", e.Outcome, outcome, e.Detail)
	return e
}

// finishWell ends the work, and demands a call without an error that leaves the lock behind.
func (s *stage) finishWell() {
	s.demand(s.client.toldToStop.Load() == nil, "the work was told to stop while its lease was good")
	s.send(command{Do: "finish"})
	s.wantOutcome("done")
	s.wantNothingLeft()
}

// finishLost ends the work without an error of its own, and demands that the call reports the loss.
func (s *stage) finishLost() {
	s.send(command{Do: "finish"})
	s.wantOutcome("lost")
}

// wantNothingLeft demands that the client has neither a grant nor a place. It
// does not wait, because a program may exit as soon as its call has ended.
func (s *stage) wantNothingLeft() {
	state := s.state()
	s.demand(!heldBy(state, clientOwner), "the call has ended, but the client still has a grant")
	s.demand(!queued(state, clientOwner), "the call has ended, but the client still has a place in the queue")
}

// wantLeaseKept demands that the lease lives through the next TTL, by renewals
// that pass the given proxy, and then lets the work finish.
func (s *stage) wantLeaseKept(token int64, through *proxy) {
	since := time.Now()
	time.Sleep(ttl)
	renewed := slices.ContainsFunc(through.answered(renew, http.StatusOK), func(r record) bool { return r.arrived.After(since) })
	s.demand(renewed, "no renewal reached a live replica for a whole TTL")
	s.demand(s.state().HeldBy(token), "the lease has ended")
	s.demand(!s.checkSaysLost(), "the check says that a good lease is lost")
	s.finishWell()
}

// occupy takes the lock for somebody else.
func (s *stage) occupy() harness.Answer {
	claim := harness.Claim{Owner: occupantOwner, TTL: longWait, Key: harness.NewKey()}
	return service.Settle(s.t, harness.Acquire(s.name, claim)).Want(s.t, http.StatusOK)
}

// endLease releases or revokes a lease from outside.
func (s *stage) endLease(request harness.Request) {
	service.Settle(s.t, request.With("Idempotency-Key", harness.NewKey())).Want(s.t, http.StatusNoContent, http.StatusAccepted)
}

// queue makes the client wait behind an occupant, whose grant it returns.
func (s *stage) queue(wait time.Duration) harness.Answer {
	occupant := s.occupy()
	s.ask(wait)
	s.eventually(func() bool { return queued(s.state(), clientOwner) }, "the client did not join the queue")
	return occupant
}

// queueRival puts a rival at the back of the queue. The result waits for its grant.
func (s *stage) queueRival() (granted func() harness.Answer) {
	await := service.Begin(s.t, harness.Acquire(s.name, harness.Claim{Owner: rivalOwner, TTL: longWait, Wait: longWait}))
	harness.Eventually(s.t, func() error {
		if state := s.state(); !queued(state, rivalOwner) && !heldBy(state, rivalOwner) {
			return fmt.Errorf("the rival is not in the queue: %+v", state)
		}
		return nil
	})
	return func() harness.Answer { return await().Want(s.t, http.StatusOK) }
}

// wantNextTurn frees the lock, and demands that the client gets it before the rival.
func (s *stage) wantNextTurn(occupant harness.Answer) {
	s.endLease(occupant.Release())
	s.eventually(func() bool { return s.state().HolderCount > 0 }, "the client's place holds up the queue")
	s.demand(!heldBy(s.state(), rivalOwner), "a later waiter went first")
	s.working()
	s.finishWell()
}

func heldBy(state harness.State, owner string) bool {
	return slices.ContainsFunc(state.Holders, func(h harness.Holder) bool { return h.Owner == owner })
}

func queued(state harness.State, owner string) bool {
	return slices.ContainsFunc(state.Waiters, func(w harness.Waiter) bool { return w.Owner == owner })
}
