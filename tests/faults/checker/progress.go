package checker

import (
	"fmt"
	"net/http"
	"slices"
	"time"
)

const (
	// RequestTimeout is the replicas' --request-timeout.
	RequestTimeout = 5 * time.Second
	// answerLimit is the most that a call may take, apart from its wait. It allows for a
	// pause of the caller that is too short to be a hitch.
	answerLimit = RequestTimeout + time.Second/2

	// The bound is baseBound, and boundTrips round trips of the farthest replica.
	baseBound  = 2 * time.Second
	boundTrips = 10

	// crowdSize is how many acquisitions of one lock, on one replica at once, may overload it.
	crowdSize = 32
)

// checkAnswered wants a call of a quiet period answered in time, with no 503, and with
// a 429 only if it is new work.
func (r *Report) checkAnswered(op *Op, x *index) {
	due := op.Sent + op.Wait + answerLimit
	if !x.quiet.Cover(op.Sent, min(op.Done, due)) {
		return
	}
	fail := func(what string) {
		r.Violations = append(r.Violations, Violation{RuleProgress, op.Name, fmt.Sprintf("%s in a quiet period: %v", what, op)})
	}
	switch {
	case op.Done > due:
		fail("no answer in time")
	case op.Status == 0:
		return // its caller hung up sooner
	case op.Status == http.StatusServiceUnavailable:
		fail("a 503")
	case op.Status == http.StatusTooManyRequests && !x.mayBeShed(op):
		fail("a 429 that no crowd explains")
	}
	r.QuietCalls++
}

// mayBeShed reports whether the call is a list, a recall, or an acquisition in a crowd.
func (x *index) mayBeShed(op *Op) bool {
	if op.Kind != Acquire {
		return op.Kind == List || op.Kind == Recall
	}
	var atFirst, atLast int
	for _, other := range x.calls[op.Name] {
		if other.Kind != Acquire || other.Replica != op.Replica {
			continue
		}
		if other.Sent <= op.Sent && op.Sent <= other.Done {
			atFirst++
		}
		if other.Sent <= op.Done && op.Done <= other.Done {
			atLast++
		}
	}
	return max(atFirst, atLast) >= crowdSize
}

// checkTimelyRenewals wants a renewal that was sent a bound before its holder's deadline
// to be answered by then. The rule deadline allows that answer to be a 410 only for a
// lease that was released or revoked.
func (l *lock) checkTimelyRenewals(x *index) {
	for _, g := range l.grants {
		for i, op := range g.calls {
			if op.Kind != Renew {
				continue
			}
			deadline := g.deadlineBefore(i)
			if op.Sent+x.bound > deadline || !x.quiet.Cover(op.Sent, min(op.Done, deadline)) {
				continue
			}
			l.evidence.QuietRenewals++
			if op.Done > deadline {
				l.fail(RuleProgress, "a renewal on time was not answered by its deadline of %v: %v", deadline, op)
			}
		}
	}
}

// deadlineBefore returns the deadline in the last lease that the holder had been told
// of when it sent one of its calls, or 0.
func (g *grant) deadlineBefore(call int) time.Duration {
	for _, op := range slices.Backward(g.calls[:call]) {
		if op.leased() && op.Done <= g.calls[call].Sent {
			return g.deadlineFrom(op)
		}
	}
	return 0
}
