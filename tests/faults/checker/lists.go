package checker

import (
	"fmt"
	"net/http"
	"slices"
	"sort"
	"strings"
	"time"
)

// checkPage judges what a list says by itself. Its entries are also judged as
// inspections, each with the other calls on its name.
func checkPage(list *Op) []Violation {
	broken := func(rule Rule, what string) []Violation {
		return []Violation{{Rule: rule, Detail: fmt.Sprintf("%s: %v", what, list)}}
	}
	switch {
	case list.Unknown() || list.Status == http.StatusTooManyRequests:
		return nil
	case list.Status != http.StatusOK || list.Page == nil:
		return broken(RuleAnswers, "an unexpected answer")
	case len(list.Page.Entries) > list.Page.Limit:
		return broken(RuleList, "more entries than its limit")
	}
	previous := list.After
	for _, e := range list.Page.Entries {
		switch {
		case !strings.HasPrefix(e.Name, list.Name):
			return broken(RuleList, e.Name+" lacks the prefix")
		case list.Page.OnlyBlocked && e.BlockedBy == nil:
			return broken(RuleList, e.Name+" is not blocked")
		case e.Name <= previous:
			return broken(RuleList, e.Name+" is out of order")
		}
		previous = e.Name
	}
	return nil
}

// covers reports whether a page is sure to span a name. Cursors are opaque, so
// at an end that has one, the page is known to reach only as far as its entries.
func (o *Op) covers(name string) bool {
	entries := o.Page.Entries
	return strings.HasPrefix(name, o.Name) &&
		(o.After == "" || len(entries) > 0 && entries[0].Name <= name) &&
		(o.Page.Next == "" || len(entries) > 0 && name <= entries[len(entries)-1].Name)
}

// checkListed finds a list that left the lock out, although one holder had it
// from before that list was sent until after it was answered.
func (l *lock) checkListed(lists []*Op) {
	for _, g := range l.grants {
		if list := l.leftOut(lists, g.first.Done, g.heldUntil(), false); list != nil {
			l.fail(RuleList, "token %d held it until %v, after %v, but it was left out: %v", g.token, g.heldUntil(), g.first, list)
		}
	}
}

// leftOut returns a list between the two times that lacks the lock, or nil. One of only
// blocked locks counts only if the lock was blocked.
func (l *lock) leftOut(lists []*Op, from, until time.Duration, blocked bool) *Op {
	for _, list := range lists[sort.Search(len(lists), func(i int) bool { return lists[i].Sent > from }):] {
		if list.Sent >= until {
			break
		}
		if list.Done >= until || !list.covers(l.name) || list.Page.OnlyBlocked && !blocked {
			continue
		}
		l.evidence.RequiredEntries++
		if !slices.ContainsFunc(list.Page.Entries, func(e Entry) bool { return e.Name == l.name }) {
			return list
		}
	}
	return nil
}
