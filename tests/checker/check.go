package checker

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"
)

// Rule names a promise, or a condition for the verdict to mean anything.
type Rule string

// The rules. docs/testing.md says what each one demands.
const (
	RuleLinearizable Rule = "linearizable"
	RuleDeadline     Rule = "deadline"
	RuleTokens       Rule = "tokens"
	RuleOneGrant     Rule = "one-grant"
	RuleOrder        Rule = "order"
	RuleFreed        Rule = "freed"
	RuleTree         Rule = "tree"
	RuleAnswers      Rule = "answers"
	RuleProgress     Rule = "progress"
	RuleTimeout      Rule = "timeout"
)

const defaultTimeout = 30 * time.Second

// Options says how much a history must contain.
type Options struct {
	MinAnswers int           // 200, 204, 409 and 410
	MinGrants  int           // 200s to a PUT, replays aside
	MinFaults  int           // lines of kind Fault
	Timeout    time.Duration // for Porcupine on one name; 30 s if zero
}

// Violation is a broken rule.
type Violation struct {
	Rule   Rule
	Name   string // the lock, if it concerns one
	Detail string
}

func (v Violation) String() string { return fmt.Sprintf("%s: %q: %s", v.Rule, v.Name, v.Detail) }

// Evidence counts what the rules had to work on.
type Evidence struct {
	Names, Answers, Grants, Faults int

	UnansweredGrants int // tokens known only from replays and others' answers
	ExcusedRefusals  int // 409s put down to a possible waiter or unseen holder
	OrderedPairs     int // a waiter and a rival proven to be behind it, both granted
}

// Report is a verdict. The history passes if there are no violations.
type Report struct {
	Violations []Violation
	Evidence
}

// Check applies every rule. The history must end, for each name, with an
// inspection that finds it free.
func Check(history []Op, options Options) Report {
	var r Report
	for i := range history {
		switch op := &history[i]; {
		case op.Kind == Leftover:
			r.Violations = append(r.Violations, Violation{Rule: RuleTree, Detail: op.Name + " is left in ZooKeeper"})
		case op.Definite():
			r.Answers++
			if op.granted() && !op.Replayed {
				r.Grants++
			}
		}
	}
	calls, faults := split(history)
	r.Names, r.Faults = len(calls), len(faults)
	timedOut := false
	for _, name := range slices.Sorted(maps.Keys(calls)) {
		l := newLock(name, calls[name])
		l.checkAnswers()
		l.checkTokens()
		l.checkLeases()
		l.checkUntold()
		l.checkOrder()
		l.checkFreed(faults)
		if !timedOut { // the run has failed by then, and more would only take long
			l.checkLinearizable(cmp.Or(options.Timeout, defaultTimeout))
			timedOut = slices.ContainsFunc(l.violations, func(v Violation) bool { return v.Rule == RuleTimeout })
		}
		r.Violations = append(r.Violations, l.violations...)
		r.UnansweredGrants += l.evidence.UnansweredGrants
		r.ExcusedRefusals += l.evidence.ExcusedRefusals
		r.OrderedPairs += l.evidence.OrderedPairs
	}
	r.require("definite answers", r.Answers, max(options.MinAnswers, 1))
	r.require("grants", r.Grants, options.MinGrants)
	r.require("faults", r.Faults, options.MinFaults)
	return r
}

func (r *Report) require(what string, got, least int) {
	if got < least {
		r.Violations = append(r.Violations, Violation{Rule: RuleProgress, Detail: fmt.Sprintf("%d %s, and %d are needed", got, what, least)})
	}
}

func split(history []Op) (calls map[string][]*Op, faults []*Op) {
	calls = map[string][]*Op{}
	for i := range history {
		switch op := &history[i]; op.Kind {
		case Fault:
			faults = append(faults, op)
		case Leftover:
		default:
			calls[op.Name] = append(calls[op.Name], op)
		}
	}
	return calls, faults
}
