// Package lock is zklock's vocabulary: names, leases, tokens, limits and
// errors. It does no I/O and reads no clock.
//
// Timestamps here are for display. Nothing that decides who holds a lock looks
// at them: leases are timed by ZooKeeper's session expiry, and by the monotonic
// clocks of the replicas and the holder.
package lock

import (
	"maps"
	"slices"
	"sync"
	"time"
)

// Limits on what callers may send, and on what one answer shows.
const (
	DefaultTTL   = 10 * time.Second
	MinTTL       = time.Second
	MaxTTL       = 7 * 24 * time.Hour
	MaxWait      = time.Hour
	MaxKeepPlace = 30 * time.Second

	MaxLimit    = 10_000 // of a semaphore
	MaxNames    = 16     // in one grant
	MaxChoices  = 64     // names, of which a request gets one
	MaxPriority = 100    // and its negative is the lowest

	MaxNameBytes     = 255
	MaxOwnerBytes    = 255
	MaxKeyBytes      = 255
	MaxReasonBytes   = 255
	MaxMetadataBytes = 4096 // keys and values together

	MaxShown        = 100 // holders, and waiters, in one State
	DefaultPageSize = 100
	MaxPageSize     = 1000
)

// Token is a fencing token. A later grant of a name has a higher one.
type Token int64

// Mode says whom a holder tolerates beside it.
type Mode string

// The modes.
const (
	Exclusive Mode = "exclusive" // tolerates nobody
	Shared    Mode = "shared"    // tolerates other shared holders
)

// Claim is the terms on which a caller asks for a lock, and then holds it. All but
// the TTL is fixed at the grant.
type Claim struct {
	Mode      Mode
	TTL       time.Duration // whole milliseconds, ZooKeeper's unit
	Owner     string        // a label for people, never an identity
	Metadata  map[string]string
	Principal string // who authenticated; empty for an anonymous caller

	MaxHolders int    // the most holders that it tolerates, itself included; 0 for any number
	Names      []Name // sorted, if it is for several locks together; otherwise nil

	History bool    // the hold is recorded
	BlockOn BlockOn // needs History
}

// Differs names the first API parameter in which two claims differ, or is "".
func (c Claim) Differs(other Claim) string {
	switch {
	case c.Mode != other.Mode:
		return "mode"
	case c.TTL != other.TTL:
		return "ttl_seconds"
	case c.Owner != other.Owner:
		return "owner"
	case !maps.Equal(c.Metadata, other.Metadata):
		return "metadata"
	case c.MaxHolders != other.MaxHolders:
		return "max_holders"
	case !slices.Equal(c.Names, other.Names):
		return "also"
	case c.BlockOn != other.BlockOn:
		return "block_on"
	case c.History != other.History:
		return "history"
	}
	return ""
}

// Request asks for a lock.
type Request struct {
	Name Name
	Claim
	Key     string        // the Idempotency-Key, or ""
	Wait    time.Duration // how long after Arrived it may stay in the queue
	Arrived time.Time     // with a monotonic reading; Lease.Waited counts from here
	// KeepPlace is how long its place in the queue stays if it ends without a grant.
	KeepPlace time.Duration
	Priority  int     // a higher one goes first
	Or        []Name  // other names, any one of which will do instead; excludes Names
	Share     float64 // as in User
}

// User returns whose part of the service the request uses.
func (r Request) User() User { return User{Principal: r.Principal, Share: r.Share} }

// Renewal asks to restart a lease.
type Renewal struct {
	Name  Name
	Token Token
	TTL   time.Duration // 0 keeps the present one, and a longer one replaces it

	Principal string   // who asks; empty on a replica without keys, where anybody may
	Allowed   []string // the prefixes of the names that it may use; nil for all
}

// Release asks to end a lease, at once or by revoking it, or to clear the block that it left.
type Release struct {
	Name  Name
	Token Token
	Key   string // the Idempotency-Key, or ""

	End    End // "" for Released
	Reason string
	Keep   time.Duration // for which the lock stays taken all the same
	Clear  bool

	Principal string   // as in Renewal
	Allowed   []string // as in Renewal
	Admin     bool     // may end another principal's lease
}

// Holder is a grant that has not ended.
type Holder struct {
	Token Token
	Claim
	AcquiredAt time.Time
	RenewedAt  time.Time // AcquiredAt until the first renewal
	Slot       int       // if it has MaxHolders, a number below that which no other holder has
	Revoked    bool      // it will not be renewed again
	Finished   bool      // its work is done, and the lock is only kept until it runs out
}

// ExpiresAt is roughly when the lease ends unless it is renewed.
func (h Holder) ExpiresAt() time.Time { return h.RenewedAt.Add(h.TTL) }

// Lease is the answer to a grant or a renewal.
type Lease struct {
	Name Name
	Holder
	// Waited runs from the request's arrival to the start of the lease. Overstating
	// it would move the holder's deadline past the lease's end. It is 0 on a renewal.
	Waited   time.Duration
	Replayed bool
	Previous *Hold // the last recorded hold before an exclusive grant with History, if any
}

// RenewAfter is how long the holder should let pass before renewing.
func (l Lease) RenewAfter() time.Duration { return l.TTL * 3 / 10 }

// Waiter is a place in a lock's queue.
type Waiter struct {
	Mode     Mode
	Owner    string
	Since    time.Time
	Priority int
}

// State is a lock as it stood at one moment.
type State struct {
	Name        Name
	Holders     []Holder // the first MaxShown
	HolderCount int
	Waiters     []Waiter // the first MaxShown, in the order of their turns
	WaiterCount int
	BlockedBy   *Hold  // nil unless the lock is blocked
	Version     string // opaque; changes as holders, waiters and blocks come and go

	// Encoding is set if many callers are given this State.
	Encoding *Encoding
}

// Skip is how many of a lock's first holders and waiters a State leaves out.
type Skip struct {
	Holders int
	Waiters int
}

// Encoding lets the callers that share a State encode it once between them.
type Encoding struct {
	once  sync.Once
	bytes []byte
	err   error
}

// Get returns what the first call's encode did. A nil Encoding remembers nothing.
func (e *Encoding) Get(encode func() ([]byte, error)) ([]byte, error) {
	if e == nil {
		return encode()
	}
	e.once.Do(func() { e.bytes, e.err = encode() })
	return e.bytes, e.err
}

// Query selects a page of the locks that are held, awaited or blocked.
type Query struct {
	Prefix string // in NFC
	After  Name   // only names that sort after this one, bytewise; "" for all
	Limit  int    // 1 to MaxPageSize

	OnlyBlocked bool

	Allowed []string // the prefixes that the caller may see; nil for all
}

// Page is one answer to a Query. It may be shorter than the limit and still
// have a Next.
type Page struct {
	Locks []State
	Next  Name // the following page's Query.After; "" on the last page
}
