package client

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"slices"
	"time"
	"unicode/utf8"

	"example.com/zklock/internal/lock"
)

// Forever is a Wait that only the context ends.
const Forever time.Duration = math.MaxInt64

const defaultTTL = 10 * time.Second

// Options are the terms of an acquisition. The zero value tries once for an
// exclusive lock with a TTL of 10s.
type Options struct {
	// TTL is how long the lease lasts without a renewal, from 1s to a week.
	TTL time.Duration
	// Wait is how long to queue for the lock. It may be Forever.
	Wait time.Duration
	// Shared asks to hold the lock together with other shared holders.
	Shared bool
	// MaxHolders, from 1 to 10,000, makes the lock a semaphore: it has at most
	// so many holders, each with a slot of its own. It implies Shared.
	MaxHolders int
	// Also has up to 15 more names. All are granted at once with one token, or
	// none is. It cannot be combined with MaxHolders.
	Also []string
	// Or has up to 63 other names, any of which will do instead. The request waits for
	// all, and gets the first whose turn comes. Lease.Name and Lock.Name say which.
	// It cannot be combined with Also or MaxHolders.
	Or []string
	// Priority is from -100 to 100. A higher one goes first, and equals go by arrival. It
	// never takes a lock from a holder, and a low one can wait for ever behind higher ones.
	Priority int
	// Owner is a label for people. The default is "host:pid".
	Owner string
	// Metadata is shown to whoever inspects the lock.
	Metadata map[string]string
	// StopMargin is the time that the work needs to stop: a lock's context ends
	// this long before an unrenewed lease does. The default is a fifth of the
	// TTL, and the most is half.
	StopMargin time.Duration
	// RideOut is the length of an outage that the work should survive, whenever it
	// begins. The lock renews as often as that takes. It has no effect unless 99%
	// of the TTL is at least 2s more than RideOut and StopMargin together.
	RideOut time.Duration
	// History records the hold and how it ends, and gives an exclusive one Lease.Previous.
	History bool
	// BlockOn leaves the lock blocked for everybody if the hold ends that way. It is for
	// exclusive holds, and implies History.
	BlockOn BlockOn
	// Keep leaves the lock taken after work that succeeded, until this long after the grant,
	// so that a job which many hosts schedule runs once. It may be up to a week. If ZooKeeper
	// allows no lease so long, the acquisition fails with ErrInvalid. The client finds that out
	// once, by briefly taking a lock whose name ends in ".keep-check-" and some letters.
	Keep time.Duration
	// MaxHold ends the lock's context with ErrMaxHold, and its renewals, this long after the grant.
	MaxHold time.Duration
}

func (o Options) withDefaults() (Options, error) {
	o.TTL = cmp.Or(o.TTL, defaultTTL)
	o.StopMargin = cmp.Or(o.StopMargin, o.TTL/5)
	if o.Owner == "" {
		host, _ := os.Hostname() // only a label
		o.Owner = fmt.Sprintf("%s:%d", host, os.Getpid())
	}
	switch {
	case o.TTL < 0 || o.Wait < 0 || o.StopMargin < 0 || o.Keep < 0 || o.MaxHold < 0:
		return o, fmt.Errorf("%w: TTL, Wait, StopMargin, Keep and MaxHold cannot be negative", ErrInvalid)
	case o.Keep > lock.MaxTTL:
		return o, fmt.Errorf("%w: Keep is %v; give at most a week", ErrInvalid, o.Keep)
	case o.StopMargin > o.TTL/2:
		return o, fmt.Errorf("%w: %v to stop leaves no time to renew a lease of %v; give at most half the TTL", ErrInvalid, o.StopMargin, o.TTL)
	case slices.ContainsFunc(slices.Concat(o.Also, o.Or), func(name string) bool { return !utf8.ValidString(name) }):
		// JSON would replace the bad bytes, and so ask for another lock.
		return o, fmt.Errorf("%w: a name in Also or Or is not valid UTF-8; give names as text", ErrInvalid)
	case !utf8.ValidString(o.Owner):
		return o, fmt.Errorf("%w: the owner %q is not valid UTF-8; give it as text", ErrInvalid, o.Owner)
	}
	for key, value := range o.Metadata {
		if !utf8.ValidString(key) || !utf8.ValidString(value) {
			return o, fmt.Errorf("%w: the metadata under %q is not valid UTF-8; give it as text, or encode it", ErrInvalid, key)
		}
	}
	return o, nil
}

// body leaves out the parameters that are not in use.
func (o Options) body(wait, keepPlace time.Duration) []byte {
	body, _ := json.Marshal(struct { // Strings and finite numbers cannot fail.
		TTL        float64           `json:"ttl_seconds"`
		Wait       float64           `json:"wait_seconds"`
		Mode       lock.Mode         `json:"mode"`
		Owner      string            `json:"owner"`
		Metadata   map[string]string `json:"metadata,omitempty"`
		MaxHolders int               `json:"max_holders,omitempty"`
		Also       []string          `json:"also,omitempty"`
		Or         []string          `json:"or,omitempty"`
		Priority   int               `json:"priority,omitempty"`
		KeepPlace  float64           `json:"keep_place_seconds,omitempty"`
		History    bool              `json:"history,omitempty"`
		BlockOn    BlockOn           `json:"block_on,omitempty"`
	}{o.TTL.Seconds(), wait.Seconds(), o.terms().Mode, o.Owner, o.Metadata, o.MaxHolders, o.Also, o.Or, o.Priority,
		keepPlace.Seconds(), o.History, o.BlockOn})
	return body
}

func (o Options) terms() lock.Terms {
	if o.Shared || o.MaxHolders != 0 {
		return lock.Terms{Mode: lock.Shared, Limit: o.MaxHolders}
	}
	return lock.Terms{Mode: lock.Exclusive}
}
