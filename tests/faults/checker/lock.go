package checker

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"net/http"
	"slices"
	"time"
)

const never = time.Duration(math.MaxInt64)

// lock is the history of one name, indexed for the rules.
type lock struct {
	name     string
	ops      []*Op            // by Done, apart from the asides
	asides   []*Op            // the clearings, recalls and mentions, which say nothing of a lease; by Done
	calls    map[int64][]*Op  // those of ops that sent a token or were granted it
	attempts map[string][]*Op // by owner, earliest sent first
	grants   []*grant         // by token
	byToken  map[int64]*grant
	records  []*record // by token

	violations []Violation
	evidence   Evidence
}

// request is what decides whether an acquisition fits beside others.
type request struct {
	shared bool
	limit  int // max_holders, or 0
}

func (o *Op) request() request { return request{o.Shared, o.MaxHolders} }

// fit reports whether all the requests may hold one lock at once.
func fit(requests ...request) bool {
	return len(requests) < 2 || !slices.ContainsFunc(requests, func(r request) bool {
		return !r.shared || r.limit != 0 && r.limit < len(requests)
	})
}

// grant is a token that some answer showed, whether or not its owner was told.
type grant struct {
	request
	token   int64
	owner   string
	slot    *int
	several bool          // it has other names too
	ttl     time.Duration // before any lengthening

	answer   *Op           // the 200 that was not a replay, if one came
	earliest time.Duration // it was granted no sooner than this
	first    *Op           // the first answered call that shows it holding
	last     *Op           // the last sent call that does

	calls    []*Op         // those that sent its token or were granted it, by Done
	deadline time.Duration // the latest that an answer gave its holder, or that a finish left
	finished time.Duration // when the first finish that may have worked was sent, or never
	released time.Duration // when its first release was sent, or never
}

// conflicts reports whether the modes alone keep two grants apart.
func (g *grant) conflicts(other *grant) bool { return !g.shared || !other.shared }

// protectedUntil is a holder's last deadline, or the sending of its first
// release if that is sooner.
func (g *grant) protectedUntil() time.Duration { return min(g.deadline, g.released) }

// heldUntil is the latest time at which it surely had not ended.
func (g *grant) heldUntil() time.Duration { return max(g.protectedUntil(), g.last.Sent) }

// firstSent returns when the first call on its token that matches was sent, or never.
func (g *grant) firstSent(matches func(*Op) bool) time.Duration {
	sent := never
	for _, op := range g.calls {
		if matches(op) {
			sent = min(sent, op.Sent)
		}
	}
	return sent
}

func newLock(name string, ops []*Op) *lock {
	l := &lock{name: name, calls: map[int64][]*Op{}, attempts: map[string][]*Op{}, byToken: map[int64]*grant{}}
	slices.SortStableFunc(ops, func(a, b *Op) int { return cmp.Compare(a.Sent, b.Sent) })
	for _, op := range ops {
		if op.Kind == Acquire { // even one that gets 429 may have stood in the queue
			l.attempts[op.Owner] = append(l.attempts[op.Owner], op)
		}
	}
	slices.SortStableFunc(ops, func(a, b *Op) int { return cmp.Compare(a.Done, b.Done) })
	for _, op := range markRenewalsOfFinished(ops) {
		if op.Kind == Clear || op.Kind == Recall || op.Kind == mention {
			l.asides = append(l.asides, op)
			continue
		}
		l.ops = append(l.ops, op)
		for _, h := range op.Holders {
			l.sight(op, h)
		}
		if op.granted() {
			l.sight(op, Holder{Token: op.Token, Owner: op.Owner, Slot: op.Slot})
		}
		if op.Token != 0 && op.Status != http.StatusTooManyRequests {
			l.calls[op.Token] = append(l.calls[op.Token], op)
		}
	}
	l.grants = slices.SortedFunc(maps.Values(l.byToken), func(a, b *grant) int { return cmp.Compare(a.token, b.token) })
	for _, g := range l.grants {
		g.takeCalls(l.calls[g.token])
		g.deadline = l.deadlineOf(g)
	}
	l.gatherRecords()
	return l
}

func (g *grant) takeCalls(calls []*Op) {
	g.calls = calls
	g.released = g.firstSent(func(op *Op) bool { return op.Kind == Release })
	g.finished = g.firstSent(mayHaveFinished)
	keyed := g.firstSent(isKeyed)
	for _, op := range calls {
		// The repeat of a keyed release or of a finish succeeds after the holder has gone.
		repeats := isKeyed(op) && op.Sent != keyed || op.Kind == Finish && op.Sent != g.finished
		if op.succeeded() && op.Sent > g.last.Sent && !repeats {
			g.last = op
		}
	}
}

// sight notes that an answer showed a holder.
func (l *lock) sight(op *Op, h Holder) {
	g := l.byToken[h.Token]
	if g == nil {
		attempts := l.attempts[h.Owner]
		if len(attempts) == 0 || attempts[0].Sent > op.Done {
			l.fail(RuleLinearizable, "%s holds without having asked: %v", h.Owner, op)
			return
		}
		asked := attempts[0]
		g = &grant{
			request: asked.request(), token: h.Token, owner: h.Owner, slot: h.Slot, several: len(asked.Also) > 0,
			ttl: asked.TTL, earliest: asked.Sent, first: op, last: op,
		}
		l.byToken[h.Token] = g
	}
	if g.owner != h.Owner {
		l.fail(RuleTokens, "token %d has two owners: %v and %v", g.token, g.first, op)
		return
	}
	if op.Sent > g.last.Sent {
		g.last = op
	}
	if op.NewGrant() {
		if g.answer != nil {
			l.fail(RuleTokens, "token %d was granted twice: %v and %v", g.token, g.answer, op)
			return
		}
		g.answer, g.earliest = op, op.Sent
	}
}

func (l *lock) fail(rule Rule, format string, args ...any) {
	l.violations = append(l.violations, Violation{Rule: rule, Name: l.name, Detail: fmt.Sprintf(format, args...)})
}
