package zkstore

import (
	"sync"
	"time"

	"example.com/zklock/internal/lock"
	"example.com/zklock/zkstore/internal/session"
)

const (
	// maxKept and maxKeptBytes bound the grants that a replica remembers.
	maxKept      = 50_000
	maxKeptBytes = 32 << 20
	// strayMemory is how long every grant is watched after one was released elsewhere.
	strayMemory = 10 * time.Second
	// sampleGap is the time between the grants that are watched otherwise.
	sampleGap = 50 * time.Millisecond
)

// keeper remembers this replica's own grants with their sessions, so that a
// renewal or release that comes back here needs no read and no new connection,
// and the session can serve another grant afterwards. It is only a cache: every
// answer still comes from a write, and forgetting an entry loses nothing.
type keeper struct {
	mu        sync.Mutex
	byToken   map[lock.Token]*kept
	bytes     int
	lastStray time.Time
	lastWatch time.Time
}

type kept struct {
	holding
	name    lock.Name
	session *session.Session // belongs to whoever set busy, or else to the keeper
	busy    bool
	gone    bool // the holder is certainly deleted
}

// keep takes over the session of a new holder, and reports whether it did.
func (s *Store) keep(name lock.Name, h holding, lease *session.Session) bool {
	if !lease.Park() {
		return false
	}
	k, entry := &s.keeper, &kept{holding: h, name: name, session: lease, busy: true}
	k.mu.Lock()
	room := len(k.byToken) < maxKept && k.bytes < maxKeptBytes
	if room {
		k.byToken[h.Token] = entry
		k.bytes += len(h.data)
	}
	now := time.Now()
	watch := now.Sub(k.lastStray) < strayMemory || now.Sub(k.lastWatch) > sampleGap
	if watch {
		k.lastWatch = now
	}
	k.mu.Unlock()
	if !room {
		lease.Detach()
		return false
	}
	// Only a watch tells of a release on another replica. It costs a read, so it
	// is set on a sample of the grants until one shows that this happens.
	if watch {
		lease.WatchGone(h.path(), func() { k.stray(h.Token) })
	}
	k.checkIn(entry, false)
	return true
}

// find returns a remembered holder. It may have gone.
func (k *keeper) find(name lock.Name, token lock.Token) (holding, bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if entry := k.byToken[token]; entry != nil && entry.name == name {
		return entry.holding, true
	}
	return holding{}, false
}

// checkOut lends a holder's session until checkIn, or returns nil.
func (k *keeper) checkOut(token lock.Token) *kept {
	k.mu.Lock()
	defer k.mu.Unlock()
	entry := k.byToken[token]
	if entry == nil || entry.busy {
		return nil
	}
	entry.busy = true
	return entry
}

// checkIn takes a session back. gone must be true only if the holder is
// certainly deleted: two holders on one session would share their expiry.
func (k *keeper) checkIn(entry *kept, gone bool) {
	usable := entry.session.Park()
	k.mu.Lock()
	gone = gone || entry.gone
	if entry.busy = false; gone || !usable {
		k.forget(entry)
	}
	k.mu.Unlock()
	if gone {
		entry.session.Discard()
	}
}

// forget drops an entry. k.mu is held.
func (k *keeper) forget(entry *kept) {
	delete(k.byToken, entry.Token)
	k.bytes -= len(entry.data)
}

// stray learns from a watch that a holder is gone.
func (k *keeper) stray(token lock.Token) {
	k.mu.Lock()
	entry := k.byToken[token]
	ours := entry != nil && !entry.busy
	if entry != nil {
		entry.gone = true
	}
	if ours {
		k.forget(entry)
		k.lastStray = time.Now()
	}
	k.mu.Unlock()
	if ours {
		entry.session.Discard()
	}
}

// sweep forgets the leases that have ended or are renewed elsewhere. It gives up
// the others' connections too if the server is short of them.
func (k *keeper) sweep(cramped bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, entry := range k.byToken {
		if entry.busy {
			continue
		}
		overdue := entry.session.Overdue()
		if overdue || cramped {
			entry.session.Detach()
		}
		if overdue {
			k.forget(entry)
		}
	}
}
