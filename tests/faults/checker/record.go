package checker

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"
)

// The ends of a hold, and the values of block_on.
const (
	Released = "released"
	Failed   = "failed"
	Forced   = "forced"
	Expired  = "expired"

	OnExpiry  = "expiry"
	OnFailure = "failure"
)

// Hold is a recorded hold, as a recall, a lease's previous or a blocked_by shows it.
type Hold struct {
	Name       string `json:"name,omitempty"` // in the 409 of a request with Also or Or
	Token      int64  `json:"token"`
	Owner      string `json:"owner"`
	Mode       string `json:"mode"`
	Reason     string `json:"reason,omitempty"`
	BlockOn    string `json:"block_on,omitempty"`
	AcquiredAt string `json:"acquired_at,omitempty"`

	End         string `json:"end,omitempty"`
	EndedAt     string `json:"ended_at,omitempty"`
	EndReason   string `json:"end_reason,omitempty"`
	ClearedAt   string `json:"cleared_at,omitempty"`
	ClearReason string `json:"clear_reason,omitempty"`
}

func (h Hold) String() string {
	return fmt.Sprintf("{%s token %d %s %q block_on=%q at %s; end %q %q at %s; cleared %q at %s}",
		h.Owner, h.Token, h.Mode, h.Reason, h.BlockOn, h.AcquiredAt, h.End, h.EndReason, h.EndedAt, h.ClearReason, h.ClearedAt)
}

// holds returns all the recorded holds in an answer.
func (o *Op) holds() (holds []Hold) {
	if o.Page != nil {
		holds = slices.Clip(o.Page.Holds)
	}
	for _, h := range []*Hold{o.Previous, o.BlockedBy} {
		if h != nil {
			holds = append(holds, *h)
		}
	}
	return holds
}

// showing is a hold in one answer.
type showing struct {
	Hold
	op *Op
}

func (s showing) String() string { return fmt.Sprint(s.Hold, " in ", s.op) }

// record is all that is known of a grant that asked for history. If no answer showed
// it as a holder, its grant is a stand-in that the other rules never see.
type record struct {
	*grant
	asked *Op       // its first attempt
	told  bool      // a call with its token succeeded, so it cannot be taken back
	known *Op       // the first answer that showed it in any way
	shown []showing // by Done
	ended *showing  // the first of those with an end

	over  time.Duration // when an answer first proved that its end had been recorded, or never
	ends  []ending      // those that the calls allow
	block *block        // set if its end blocks the lock, or is bound to
}

// lasts reports whether the entry has to stay.
func (r *record) lasts() bool { return r.told || r.ended != nil }

// gatherRecords needs the lock's grants to be complete.
func (l *lock) gatherRecords() {
	records := map[int64]*record{}
	for _, g := range l.grants {
		if asked := l.attempts[g.owner][0]; asked.Recorded {
			records[g.token] = &record{grant: g, asked: asked, known: g.first}
		}
	}
	ops := slices.Concat(l.ops, l.asides)
	slices.SortStableFunc(ops, func(a, b *Op) int { return cmp.Compare(a.Done, b.Done) })
	for _, op := range ops {
		for _, h := range op.holds() {
			l.noteHold(records, showing{h, op})
		}
	}
	l.records = slices.SortedFunc(maps.Values(records), func(a, b *record) int { return cmp.Compare(a.token, b.token) })
	for _, r := range l.records {
		r.told = slices.ContainsFunc(r.calls, func(op *Op) bool { return op.succeeded() && op.Kind != Revoke })
		r.over = l.seenOver(r)
		r.ends = r.possibleEnds()
		if r.leavesBlock() {
			r.block = l.newBlock(r)
		}
	}
}

func (l *lock) noteHold(records map[int64]*record, s showing) {
	attempts := l.attempts[s.Owner]
	if len(attempts) == 0 || attempts[0].Sent > s.op.Done || !attempts[0].Recorded {
		l.fail(RuleHistory, "nobody had asked for this entry: %v", s)
		return
	}
	if g := l.byToken[s.Token]; g != nil && g.owner != s.Owner {
		l.fail(RuleHistory, "token %d was granted to %s: %v", s.Token, g.owner, s)
		return
	}
	r := records[s.Token]
	if r == nil {
		asked := attempts[0]
		standIn := &grant{request: asked.request(), token: s.Token, owner: s.Owner, ttl: asked.TTL, earliest: asked.Sent, first: s.op, last: asked}
		standIn.takeCalls(l.calls[s.Token])
		r = &record{grant: standIn, asked: asked, known: s.op}
		records[s.Token] = r
	}
	if s.op.Done < r.known.Done {
		r.known = s.op
	}
	r.shown = append(r.shown, s)
	if s.End != "" && r.ended == nil {
		r.ended = &s
	}
}

// firstAfter returns the first answer that showed a grant which has a higher token and matches, or nil.
func (l *lock) firstAfter(r *record, matches func(*grant) bool) (first *Op) {
	consider := func(g *grant, shown *Op) {
		if g.token > r.token && matches(g) && (first == nil || shown.Done < first.Done) {
			first = shown
		}
	}
	for _, g := range l.grants {
		consider(g, g.first)
	}
	for _, other := range l.records {
		consider(other.grant, other.known)
	}
	return first
}
