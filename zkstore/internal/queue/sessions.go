package queue

import (
	"context"
	"slices"
	"sync"

	"example.com/zklock/zkstore/internal/commit"
	"example.com/zklock/zkstore/internal/layout"
)

// Session is a ZooKeeper session that this replica keeps alive, so that waiting
// costs no lease time, and a dead replica's waiters leave their queues.
type Session interface {
	Submit(txn commit.Txn) *commit.Pending
	// CurrentChildren lists a node as it is after every write that has been answered.
	CurrentChildren(ctx context.Context, path string) ([]string, error)
	// Expiry is closed when the session's present nodes are found to be gone.
	Expiry() <-chan struct{}
	Close()
}

// Sessions spreads waiters' nodes over as many sessions as their paths need.
type Sessions struct {
	open func() (Session, error)

	mu  sync.Mutex
	all []*waiterSession // the first stays open
}

type waiterSession struct {
	Session
	pathBytes int
}

// reservation is room on a session for one node.
type reservation struct {
	session   *waiterSession
	pathBytes int
}

// NewSessions takes over first, and calls open when it needs another.
func NewSessions(first Session, open func() (Session, error)) *Sessions {
	return &Sessions{open: open, all: []*waiterSession{{Session: first}}}
}

func (s *Sessions) reserve(pathBytes int) (reservation, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := slices.IndexFunc(s.all, func(ws *waiterSession) bool { return ws.pathBytes+pathBytes <= layout.MaxSessionBytes })
	if i < 0 {
		session, err := s.open()
		if err != nil {
			return reservation{}, err
		}
		i, s.all = len(s.all), append(s.all, &waiterSession{Session: session})
	}
	s.all[i].pathBytes += pathBytes
	return reservation{s.all[i], pathBytes}, nil
}

// free gives the room back. The node, if there was one, must be gone.
func (s *Sessions) free(r reservation) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r.session.pathBytes -= r.pathBytes
	// Empty sessions close only once the first has room to spare, so that a load at
	// the brim does not open and close one for every waiter.
	if first := s.all[0]; len(s.all) > 1 && first.pathBytes <= layout.MaxSessionBytes/2 {
		s.all = slices.DeleteFunc(s.all, func(ws *waiterSession) bool {
			if ws == first || ws.pathBytes > 0 {
				return false
			}
			go ws.Close()
			return true
		})
	}
}

// Close ends every session, and so every place in a queue.
func (s *Sessions) Close() {
	s.mu.Lock()
	all := slices.Clone(s.all)
	s.mu.Unlock()
	var closing sync.WaitGroup
	for _, ws := range all {
		closing.Go(ws.Close)
	}
	closing.Wait()
}
