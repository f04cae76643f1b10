package zkstore

import (
	"slices"
	"sync"

	"example.com/zklock/internal/lock"
	"example.com/zklock/zkstore/internal/replica"
)

// roomBytes is how many bytes of ephemeral paths one session may own. The
// transaction that closes a session lists them all, and one over 1 MiB cannot
// be sent between servers.
const roomBytes = 512 << 10

// lobby bounds the requests that wait on this replica, and spreads waiter nodes
// over as many sessions as their paths need.
type lobby struct {
	maxSeats int
	maxRooms int
	open     func() (*replica.Conn, error)

	mu    sync.Mutex
	seats int
	rooms []*room // the first is on the store's own session, and stays
}

type room struct {
	conn  *replica.Conn
	bytes int
}

// seat is the right to wait, and to own a node whose path has up to bytes bytes.
type seat struct {
	lobby *lobby
	room  *room
	bytes int
}

func (l *lobby) take(bytes int) (*seat, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	i := slices.IndexFunc(l.rooms, func(r *room) bool { return r.bytes+bytes <= roomBytes })
	switch {
	case l.seats >= l.maxSeats:
		return nil, lock.Errorf(lock.Overloaded,
			"%d requests already wait on this replica; try another replica or later, or raise --max-waiters", l.seats)
	case i < 0 && len(l.rooms) >= l.maxRooms:
		return nil, lock.Errorf(lock.Overloaded,
			"this replica's waiters fill its ZooKeeper sessions; try another replica or later, or raise --zk-max-conns")
	case i < 0:
		conn, err := l.open()
		if err != nil {
			return nil, err
		}
		i, l.rooms = len(l.rooms), append(l.rooms, &room{conn: conn})
	}
	l.seats++
	l.rooms[i].bytes += bytes
	return &seat{lobby: l, room: l.rooms[i], bytes: bytes}, nil
}

// free gives the seat back. Its node, if it had one, must be gone.
func (s *seat) free() {
	l := s.lobby
	l.mu.Lock()
	defer l.mu.Unlock()
	l.seats--
	s.room.bytes -= s.bytes
	// Empty rooms close once the first has space to spare, so that a load at the
	// brim does not open and close a session for every waiter.
	if len(l.rooms) > 1 && l.rooms[0].bytes <= roomBytes/2 {
		first := l.rooms[0]
		l.rooms = slices.DeleteFunc(l.rooms, func(r *room) bool {
			if r == first || r.bytes > 0 {
				return false
			}
			go r.conn.Close()
			return true
		})
	}
}

func (l *lobby) occupied() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.seats
}

// close ends every session, and so every place in a queue.
func (l *lobby) close() {
	l.mu.Lock()
	rooms := slices.Clone(l.rooms)
	l.mu.Unlock()
	var closing sync.WaitGroup
	for _, r := range rooms {
		closing.Go(r.conn.Close)
	}
	closing.Wait()
}
