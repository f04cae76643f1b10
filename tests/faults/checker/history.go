package checker

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"
)

// Kind says what a line of a history records.
type Kind string

// The nine calls, and five kinds of line that the driver adds.
const (
	Acquire Kind = "acquire"
	Renew   Kind = "renew" // one that lengthens the lease has a TTL
	Release Kind = "release"
	Finish  Kind = "finish" // a release whose keep_seconds are its TTL
	Revoke  Kind = "revoke"
	Clear   Kind = "clear"
	Inspect Kind = "inspect" // a blocking one has After and Wait
	List    Kind = "list"    // Name is the prefix
	Recall  Kind = "recall"  // reads a page of the lock's recorded holds

	Fault    Kind = "fault"    // Name describes it; Done is when all had recovered
	Audit    Kind = "audit"    // from Sent to Done, each of the Servers was asked by itself
	Leftover Kind = "leftover" // Name is a znode that outlived the run
	Link     Kind = "link"     // the Replica is a RoundTrip away from ZooKeeper
	Probe    Kind = "probe"    // a write that went through OnlyServer and no replica, and worked

	// A sighting is never recorded. It stands for an answer about another name
	// that showed a holder of this one too.
	sighting Kind = "sighting"
	// A mention is the same for a recorded hold.
	mention Kind = "mention"
)

// Effect is what the rules need to know about a fault.
type Effect string

// The effects. Any other fault has none.
const (
	Restart  Effect = "restart"  // the line's Replica forgets all that it knew
	Election Effect = "election" // the ensemble is sure to elect a leader
)

// Op is one line of a history. Times are nanoseconds on one monotonic clock.
type Op struct {
	Kind    Kind          `json:"kind"`
	Name    string        `json:"name"`
	Client  int           `json:"client"`
	Replica int           `json:"replica"`
	Sent    time.Duration `json:"sent"`
	Done    time.Duration `json:"done"`   // when the answer came, or the caller gave up
	Status  int           `json:"status"` // 0 if no answer came

	// OnlyServer is set if the replica knows that one ZooKeeper server and no other.
	OnlyServer *int          `json:"only_server,omitempty"`
	Servers    int           `json:"servers,omitempty"` // of an audit, which numbers them from 0
	Effect     Effect        `json:"effect,omitempty"`
	RoundTrip  time.Duration `json:"round_trip,omitempty"`

	// Owner is unique to an acquisition. Attempts that share it share a key.
	Owner  string        `json:"owner,omitempty"`
	Shared bool          `json:"shared,omitempty"`
	TTL    time.Duration `json:"ttl,omitempty"`
	Wait   time.Duration `json:"wait,omitempty"`

	MaxHolders int           `json:"max_holders,omitempty"`
	Also       []string      `json:"also,omitempty"`
	Keep       time.Duration `json:"keep,omitempty"` // keep_place_seconds
	Priority   int           `json:"priority,omitempty"`
	Or         []string      `json:"or,omitempty"`
	Granted    string        `json:"granted,omitempty"` // the name that a request with Or got
	// Keyed is set on a release, a finish or a clearing with a key. Those of one kind and
	// token share a key, and the releases also share a name.
	Keyed bool `json:"keyed,omitempty"`

	Recorded bool   `json:"recorded,omitempty"` // an acquisition asks for history, or has BlockOn
	BlockOn  string `json:"block_on,omitempty"`
	End      string `json:"end,omitempty"`    // that a release gives
	Reason   string `json:"reason,omitempty"` // of an acquisition, a release, a finish or a clearing

	Token    int64         `json:"token,omitempty"` // sent, or granted
	Lasts    time.Duration `json:"lasts,omitempty"` // the TTL in the answer
	Slot     *int          `json:"slot,omitempty"`
	Revoked  bool          `json:"revoked,omitempty"` // a 410 gave that as its cause
	Waited   time.Duration `json:"waited,omitempty"`
	Replayed bool          `json:"replayed,omitempty"`
	Held     bool          `json:"held,omitempty"` // an inspection's state
	Holders  []Holder      `json:"holders,omitempty"`
	Unshown  int           `json:"unshown,omitempty"` // holders that an inspection counted and left out
	Waiters  []Waiter      `json:"waiters,omitempty"`

	AcquiredAt string `json:"acquired_at,omitempty"` // of a recorded grant
	Previous   *Hold  `json:"previous,omitempty"`
	BlockedBy  *Hold  `json:"blocked_by,omitempty"`

	// After is the version that a blocking inspection sent. For a list that goes on
	// from a cursor, it is the last name on the page before.
	After   string `json:"after,omitempty"`
	Version string `json:"version,omitempty"`
	Page    *Page  `json:"page,omitempty"` // set on every list and recall

	listed bool // this inspection stands for an entry of a list
	// mayMeetFinish is set on a renewal that a finish may have come before.
	mayMeetFinish bool
	whole         *Op // the call on several names of which this is one name's part
}

// Page is what a list or a recall asked for, and what it got.
type Page struct {
	Limit   int     `json:"limit"`
	Cursor  string  `json:"cursor,omitempty"`
	Entries []Entry `json:"entries,omitempty"`
	Next    string  `json:"next,omitempty"`

	OnlyBlocked bool   `json:"only_blocked,omitempty"`
	Before      int64  `json:"before,omitempty"` // the last token on a recall's page before
	Holds       []Hold `json:"holds,omitempty"`
}

// Entry is one lock on a page.
type Entry struct {
	Name      string   `json:"name"`
	Held      bool     `json:"held,omitempty"`
	Holders   []Holder `json:"holders,omitempty"`
	Unshown   int      `json:"unshown,omitempty"`
	Waiters   []Waiter `json:"waiters,omitempty"`
	BlockedBy *Hold    `json:"blocked_by,omitempty"`
}

// Holder is a grant as an inspection or a 409 shows it.
type Holder struct {
	Token    int64    `json:"token"`
	Owner    string   `json:"owner"`
	Name     string   `json:"name,omitempty"`  // in the 409 of a request with Also or Or
	Names    []string `json:"names,omitempty"` // of a grant of several
	Slot     *int     `json:"slot,omitempty"`
	Revoked  bool     `json:"revoked,omitempty"`
	Finished bool     `json:"finished,omitempty"`
}

// Waiter is a place in a queue. One who is queued again gets another Since.
type Waiter struct {
	Owner    string `json:"owner"`
	Since    string `json:"since"`
	Priority int    `json:"priority,omitempty"`
}

// IsCall reports whether the line is a call to a replica.
func (o *Op) IsCall() bool {
	return slices.Contains([]Kind{Acquire, Renew, Release, Finish, Revoke, Clear, Inspect, List, Recall}, o.Kind)
}

// Unknown reports whether the call may take effect at any later time, or never.
func (o *Op) Unknown() bool { return o.Status == 0 || o.Status == http.StatusServiceUnavailable }

// Definite reports whether the answer says something about the lock.
func (o *Op) Definite() bool {
	return o.succeeded() || o.Status == http.StatusConflict || o.Status == http.StatusGone
}

// NewGrant reports whether the answer is a grant, and not the replay of one.
func (o *Op) NewGrant() bool { return o.granted() && !o.Replayed }

// Names returns, in order, every name that an acquisition asks for.
func (o *Op) Names() []string {
	return slices.Sorted(slices.Values(slices.Concat([]string{o.Name}, o.Also, o.Or)))
}

func (o *Op) succeeded() bool {
	return o.Status == http.StatusOK || o.Status == http.StatusAccepted || o.Status == http.StatusNoContent
}

// mayHaveWorked reports whether the call succeeded, or has no known outcome.
func (o *Op) mayHaveWorked() bool { return o.succeeded() || o.Unknown() }

func (o *Op) granted() bool   { return o.Kind == Acquire && o.succeeded() }
func (o *Op) inspected() bool { return o.Kind == Inspect && o.succeeded() }

// leased reports whether the answer is a lease: a grant, a replay or a renewal.
func (o *Op) leased() bool { return o.succeeded() && (o.Kind == Acquire || o.Kind == Renew) }

// looked reports whether the answer is a plain GET's, which is read afresh in every detail.
func (o *Op) looked() bool { return o.inspected() && !o.listed && o.After == "" }

// metRevocation reports whether the answer is a 410 for a revoked lease, which still runs.
func (o *Op) metRevocation() bool {
	return o.Status == http.StatusGone && o.Revoked && (o.Kind == Acquire || o.Kind == Renew)
}

// foundGone reports whether the answer says that its token does not hold the lock.
func (o *Op) foundGone() bool {
	return o.Status == http.StatusGone && !o.metRevocation() && !o.mayMeetFinish
}

// lacks reports whether an inspection has all the holders, and not this one.
func (o *Op) lacks(token int64) bool { return o.Unshown == 0 && !o.shows(token) }

func (o *Op) shows(token int64) bool {
	for _, h := range o.Holders {
		if h.Token == token {
			return true
		}
	}
	return false
}

// Write encodes a history as JSON lines.
func Write(w io.Writer, history []Op) error {
	buffer := bufio.NewWriter(w)
	encoder := json.NewEncoder(buffer)
	for i := range history {
		if err := encoder.Encode(&history[i]); err != nil {
			return err
		}
	}
	return buffer.Flush()
}

// Read decodes what Write wrote.
func Read(r io.Reader) ([]Op, error) {
	decoder := json.NewDecoder(r)
	decoder.DisallowUnknownFields()
	var history []Op
	for {
		var op Op
		if err := decoder.Decode(&op); errors.Is(err, io.EOF) {
			return history, nil
		} else if err != nil {
			return nil, fmt.Errorf("line %d is not part of a history: %w", len(history)+1, err)
		}
		history = append(history, op)
	}
}
