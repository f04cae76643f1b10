package checker

import (
	"cmp"
	"net/http"
	"slices"
)

// A grant of several names is judged on each of them. Every call that concerns it is
// copied to all its names, whichever one it was sent to, and so is every answer that
// shows it holding. The rules for one name then demand the same token and the same
// lease on each.

type nameAndToken struct {
	name  string
	token int64
}

// spreadOverNames makes those copies.
func (x *index) spreadOverNames() {
	asked := map[string][]string{} // by owner
	for _, ops := range x.calls {
		for _, op := range ops {
			if len(op.Also) > 0 {
				asked[op.Owner] = op.Names()
			}
		}
	}
	granted := map[nameAndToken][]string{}
	note := func(owner string, token int64) {
		for _, name := range asked[owner] {
			granted[nameAndToken{name, token}] = asked[owner]
		}
	}
	for _, ops := range x.calls {
		for _, op := range ops {
			if op.granted() {
				note(op.Owner, op.Token)
			}
			for _, h := range op.Holders {
				note(h.Owner, h.Token)
			}
			for _, h := range op.holds() {
				note(h.Owner, h.Token)
			}
		}
	}

	spread := make(map[string][]*Op, len(x.calls))
	for _, ops := range x.calls {
		for _, op := range ops {
			names := asked[op.Owner]
			if op.Kind != Acquire {
				names = granted[nameAndToken{op.Name, op.Token}]
			}
			if len(op.Or) > 0 {
				for _, name := range op.Names() {
					spread[name] = append(spread[name], op.choiceOn(name))
				}
			} else if names == nil {
				spread[op.Name] = append(spread[op.Name], op)
			}
			for _, name := range names {
				spread[name] = append(spread[name], op.partOn(name))
			}
			for _, h := range op.Holders {
				for _, name := range asked[h.Owner] {
					if name != op.lockOf(h) {
						spread[name] = append(spread[name], op.sightingOn(name, h))
					}
				}
			}
			for _, h := range op.holds() {
				for _, name := range asked[h.Owner] {
					if name != cmp.Or(h.Name, op.Name) {
						spread[name] = append(spread[name], op.mentionOn(name, h))
					}
				}
			}
		}
	}
	x.calls = spread
}

// lockOf returns the name on which an answer shows a holder.
func (o *Op) lockOf(h Holder) string {
	if h.Name != "" {
		return h.Name
	}
	return o.Name
}

// path returns the name to which the call was sent, or the one that it got instead.
func (o *Op) path() string {
	if o.whole != nil {
		return o.whole.leasedName()
	}
	return o.Name
}

func (o *Op) partOn(name string) *Op {
	part := *o
	part.Name, part.whole = name, o
	part.Holders = slices.DeleteFunc(slices.Clone(o.Holders), func(h Holder) bool { return o.lockOf(h) != name })
	if name != o.leasedName() {
		part.Previous = nil
	}
	if o.BlockedBy != nil && name != cmp.Or(o.BlockedBy.Name, o.Name) {
		part.BlockedBy = nil
	}
	return &part
}

func (o *Op) mentionOn(name string, h Hold) *Op {
	return &Op{Kind: mention, Name: name, Page: &Page{Holds: []Hold{h}}, Client: o.Client, Replica: o.Replica, Sent: o.Sent, Done: o.Done, Status: http.StatusOK, whole: o}
}

func (o *Op) sightingOn(name string, h Holder) *Op {
	return &Op{Kind: sighting, Name: name, Holders: []Holder{h}, Client: o.Client, Replica: o.Replica, Sent: o.Sent, Done: o.Done, Status: http.StatusOK, whole: o}
}

// checkTogether finds a grant that lacked this name while it had another, and a
// holder that is shown with other names than it asked for.
func (l *lock) checkTogether() {
	for _, op := range l.ops {
		for _, h := range op.Holders {
			var want []string
			if g := l.byToken[h.Token]; g != nil && g.several {
				want = l.attempts[g.owner][0].whole.Names()
			}
			if !slices.Equal(h.Names, want) {
				l.fail(RuleTogether, "token %d must show the names %v, and shows %v: %v", h.Token, want, h.Names, op)
			}
		}
	}
	for _, g := range l.grants {
		if !g.several {
			continue
		}
		// A higher token from before it was asked for is left to checkTokens.
		if gone := l.seenGone(g); gone > g.earliest && gone < g.last.Sent {
			l.fail(RuleTogether, "token %d lacked this name at %v, between %v and %v", g.token, gone, g.first, g.last)
		}
	}
}
