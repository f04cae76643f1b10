package random

import (
	"net/http"
	"slices"

	"example.com/zklock/tests/faults/checker"
)

// priorities are few, so that equals meet too.
var priorities = []int{-100, -1, -1, 0, 0, 0, 1, 1, 5, 100}

// steer may give an acquisition a priority, and a choice of the other names.
func (c *client) steer(op *checker.Op, others []string) {
	if c.chance(c.temper.priority) {
		op.Priority = priorities[c.random.IntN(len(priorities))]
	}
	if len(op.Also) == 0 && op.MaxHolders == 0 && c.chance(c.temper.or) {
		op.Or = others[:1+c.random.IntN(2)]
	}
}

// underGrantedName returns an outcome as if its request had begun with the name that it got.
func (c *client) underGrantedName(outcome checker.Op) checker.Op {
	i := slices.Index(outcome.Or, outcome.Granted)
	if outcome.Status != http.StatusOK || i < 0 {
		return outcome
	}
	c.log.worked(otherNameGranted)
	outcome.Or = slices.Clone(outcome.Or)
	outcome.Or[i] = outcome.Name
	outcome.Name = outcome.Granted
	return outcome
}

// showsPassing reports whether a waiter stands ahead of an earlier one, by its priority.
func showsPassing(waiters []checker.Waiter) bool {
	for i := 1; i < len(waiters); i++ {
		if ahead := waiters[i-1]; ahead.Priority > waiters[i].Priority && ahead.Since > waiters[i].Since {
			return true
		}
	}
	return false
}
