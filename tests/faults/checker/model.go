package checker

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/anishathalye/porcupine"
)

// The model lets a lease expire at any moment, and stays deterministic by
// putting each expiry off until an answer needs it. That also disposes of
// unknown outcomes, which would make the search exponential:
//
//   - A renewal changes nothing in the model.
//   - A release does nothing that an expiry could not.
//   - An acquisition whose token some answer showed becomes a definite grant,
//     between its sending and that answer.
//   - Any other acquisition can only have caused a 409: see mayBeQueued.
//   - A revocation or a finish changes nothing in the model.
//
// Which of a semaphore's holders has expired is not determined, so its limit is
// left to checkSemaphore. A block is no holder, and is left to checkBlocks.

// state has every holder that may still be alive.
type state struct {
	granted int // how many of the lock's grants have been made
	holders []*grant
}

func (s state) holds(token int64) bool {
	return slices.ContainsFunc(s.holders, func(g *grant) bool { return g.token == token })
}

func (s state) without(gone func(*grant) bool) state {
	if slices.ContainsFunc(s.holders, gone) {
		s.holders = slices.DeleteFunc(slices.Clone(s.holders), gone)
	}
	return s
}

func (s state) ended(token int64) state {
	return s.without(func(g *grant) bool { return g.token == token })
}

// step is what one answer claims about one instant.
type step struct {
	op    *Op
	label string
	apply func(state) (bool, state)
}

var model = porcupine.Model{
	Init: func() any { return state{} },
	Step: func(s, input, _ any) (bool, any) { return input.(step).apply(s.(state)) },
	Equal: func(a, b any) bool {
		return a.(state).granted == b.(state).granted && slices.Equal(a.(state).holders, b.(state).holders)
	},
	DescribeOperation:         func(input, _ any) string { return input.(step).label },
	DescribeOperationMetadata: func(op any) string { return op.(*Op).String() },
	DescribeState:             func(s any) string { return fmt.Sprint("held by at most ", tokens(s.(state).holders)) },
}

func (l *lock) steps() []porcupine.Operation {
	var steps []porcupine.Operation
	add := func(s step, from, to time.Duration) {
		steps = append(steps, porcupine.Operation{ClientId: s.op.Client, Input: s, Call: int64(from), Return: int64(to), Metadata: s.op})
	}
	for rank, g := range l.grants {
		if g.answer != nil {
			add(step{g.answer, "grant", grantStep(rank, g)}, g.earliest, g.answer.Done)
		} else {
			add(step{l.attempts[g.owner][0], "unanswered grant", grantStep(rank, g)}, g.earliest, g.first.Done)
		}
		// Any of the releases that share a key may be the one that worked.
		if op := g.keyedRelease(); op != nil {
			add(step{op, "keyed release", releaseStep(g.token)}, g.firstSent(isKeyed), op.Done)
		}
		if i := slices.IndexFunc(g.calls, func(op *Op) bool { return op.Kind == Finish && op.succeeded() }); i >= 0 {
			add(step{g.calls[i], "finish", func(s state) (bool, state) { return s.holds(g.token), s }}, g.finished, g.calls[i].Done)
		}
	}
	for _, op := range l.ops {
		for _, s := range l.claims(op) {
			add(s, op.Sent, op.Done)
		}
	}
	return steps
}

// grantStep admits grants only in the order of their tokens.
func grantStep(rank int, g *grant) func(state) (bool, state) {
	return func(s state) (bool, state) {
		if s.granted != rank {
			return false, s
		}
		s = s.without(func(h *grant) bool { return h.conflicts(g) || h.owner == g.owner && h.finished == never })
		return true, state{granted: rank + 1, holders: append(slices.Clip(s.holders), g)}
	}
}

func releaseStep(token int64) func(state) (bool, state) {
	return func(s state) (bool, state) { return s.holds(token), s.ended(token) }
}

// claims lists what an answer says, a new grant aside.
func (l *lock) claims(op *Op) []step {
	switch {
	case op.foundGone(), isKeyed(op) && op.succeeded() && l.byToken[op.Token] != nil:
		return []step{{op, "not holder", func(s state) (bool, state) { return true, s.ended(op.Token) }}}
	case op.Status == http.StatusConflict:
		return l.refusalClaims(op)
	case !op.succeeded(), op.Kind == sighting, op.Kind == Acquire && !op.Replayed:
		return nil
	case op.Kind == Finish && l.byToken[op.Token] != nil:
		return nil // any of them may be the one that worked
	case op.Kind == Release:
		return []step{{op, "release", releaseStep(op.Token)}}
	case op.Kind == Inspect:
		// Among readers, the list need not reflect one who joined during the call.
		readers := len(op.Holders) > 0 && l.isShared(op.Holders[0])
		return []step{{op, "inspect", func(s state) (bool, state) {
			return s.holdsAll(op.Holders), s.without(func(g *grant) bool {
				return op.lacks(g.token) && (!readers || g.first.Done < op.Sent)
			})
		}}}
	}
	return []step{{op, string(op.Kind), func(s state) (bool, state) { return s.holds(op.Token), s }}}
}

func (s state) holdsAll(shown []Holder) bool {
	return !slices.ContainsFunc(shown, func(h Holder) bool { return !s.holds(h.Token) })
}

func (l *lock) isShared(h Holder) bool {
	g := l.byToken[h.Token]
	return g != nil && g.shared
}

func (l *lock) checkLinearizable(timeout time.Duration) {
	switch porcupine.CheckOperationsTimeout(model, l.steps(), timeout) {
	case porcupine.Illegal:
		l.fail(RuleLinearizable, "no order of its %d calls explains their answers", len(l.ops))
	case porcupine.Unknown:
		l.fail(RuleTimeout, "Porcupine did not finish %d calls in %v", len(l.ops), timeout)
	case porcupine.Ok:
	}
}

// Picture writes Porcupine's HTML view of one name's calls.
func Picture(w io.Writer, history []Op, name string) error {
	_, info := porcupine.CheckOperationsVerbose(model, newLock(name, newIndex(history).calls[name]).steps(), defaultTimeout)
	return porcupine.Visualize(model, info, w)
}
