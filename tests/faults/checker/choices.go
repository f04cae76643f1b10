package checker

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"
)

// A request for one of several names is judged on each of them, as a request for that name
// alone. If it is granted, it has merely left the queues of the others.

// grantedElsewhere stands for the status of such a request, on a name that it did not get.
const grantedElsewhere = -1

// choiceOn returns one name's part of a request with Or.
func (o *Op) choiceOn(name string) *Op {
	part := o.partOn(name)
	switch {
	case o.granted() && name != o.Granted:
		part.Status = grantedElsewhere
		part.Token = 0
	case o.metRevocation(): // the answer does not say which name it has
		part.Status = 0
		part.Revoked = false
	}
	return part
}

// needsOnlyThis reports whether an acquisition has a single name.
func (o *Op) needsOnlyThis() bool { return len(o.Also)+len(o.Or) == 0 }

func (r *Report) checkChoice(op *Op) {
	if len(op.Or) > 0 && op.granted() && !slices.Contains(op.Names(), op.Granted) {
		r.Violations = append(r.Violations, Violation{RuleAnswers, op.Name, fmt.Sprint("it got a name that it had not asked for: ", op)})
	}
}

// choice is a grant to a request with Or.
type choice struct {
	name, owner string
	first       *Op           // the first answer that showed it
	until       time.Duration // it neither ended nor was finished before this
}

func (l *lock) choices() (choices []choice) {
	for _, g := range l.grants {
		if len(l.attempts[g.owner][0].Or) > 0 {
			choices = append(choices, choice{l.name, g.owner, g.first, max(g.earliest, min(g.heldUntil(), g.finished))})
		}
	}
	return choices
}

// checkOneName finds a request that had two of its names at once.
func (r *Report) checkOneName(choices []choice) {
	r.Choices = len(choices)
	byOwner := map[string][]choice{}
	for _, c := range choices {
		byOwner[c.owner] = append(byOwner[c.owner], c)
	}
	for _, owner := range slices.Sorted(maps.Keys(byOwner)) {
		for i, a := range byOwner[owner] {
			for _, b := range byOwner[owner][:i] {
				if a.name != b.name && a.first.Done < b.until && b.first.Done < a.until {
					detail := fmt.Sprintf("%s held %s too: %v and %v", owner, b.name, a.first, b.first)
					r.Violations = append(r.Violations, Violation{RuleOneGrant, a.name, detail})
				}
			}
		}
	}
}

// leasedName returns the name of which an answer's lease speaks.
func (o *Op) leasedName() string { return cmp.Or(o.Granted, o.Name) }
