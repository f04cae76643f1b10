// Package zkstore keeps locks in ZooKeeper. It is the only package that knows
// the tree's paths and ZooKeeper's errors.
//
// A holder is an ephemeral node on a session of its own, whose timeout is the
// lease, and the zxid that created it is the fencing token. A Store holds
// nothing that another could not find in the tree, so any replica can renew or
// release any lease.
//
// A refusal is a *lock.Error and is current. Any other error leaves the outcome
// unknown. Every method needs a context with a deadline.
package zkstore

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/rs/zerolog"

	"example.com/zklock/internal/lock"
	"example.com/zklock/zkstore/internal/batch"
	"example.com/zklock/zkstore/internal/hosts"
	"example.com/zklock/zkstore/internal/replica"
	"example.com/zklock/zkstore/internal/session"
	"example.com/zklock/zkstore/internal/wire"
)

// minConns leaves room for leases beside the replica's own sessions.
const minConns = 4

// Config says where and how to keep locks.
type Config struct {
	Servers        []string      // host[:port]
	Root           string        // the tree's path
	MaxConns       int           // to each server
	SessionTimeout time.Duration // of the replica's own sessions
	MaxWaiters     int           // waiting PUTs and blocking GETs together
	Timeout        time.Duration // for one step that no request's deadline bounds
	Reuse          bool          // lease sessions and their connections serve more than one grant
	MinToken       int64         // no token at or below it is granted
	TLS            *tls.Config   // nil for plain TCP
	Digest         string        // user:password, or "" to leave the tree open
	Log            zerolog.Logger
}

// Validate says what is wrong with the configuration, in the words of the flags.
func (c Config) Validate() error {
	if _, err := hosts.ParseAddrs(c.Servers); err != nil {
		return fmt.Errorf("--zk: %w", err)
	}
	if err := checkRoot(c.Root); err != nil {
		return fmt.Errorf("--zk-root: %w", err)
	}
	if c.MaxConns < minConns {
		return fmt.Errorf("--zk-max-conns is %d; give at least %d", c.MaxConns, minConns)
	}
	if c.MinToken < 0 {
		return fmt.Errorf("--min-token is %d; give the highest token that may have been issued", c.MinToken)
	}
	if c.MaxWaiters < 1 {
		return fmt.Errorf("--max-waiters is %d; give at least 1", c.MaxWaiters)
	}
	if c.SessionTimeout < time.Second || c.SessionTimeout > time.Hour {
		return fmt.Errorf("--zk-session-timeout is %v; give 1s to 1h", c.SessionTimeout)
	}
	return nil
}

// Store is safe for concurrent use.
type Store struct {
	cfg     Config
	log     zerolog.Logger
	tree    tree
	acl     wire.ACL
	conn    *replica.Conn
	leases  *session.Manager
	servers *hosts.Set
	keeper  keeper
	floor   floor
	probes  batch.Group[struct{}, struct{}]

	acquires, upkeep, reads, lists gate // upkeep is renewals and releases
	shed                           atomic.Uint64

	treeReady   atomic.Bool
	setUps      batch.Group[struct{}, struct{}]
	barriers    batch.Group[struct{}, struct{}]
	snapshots   batch.Group[lock.Name, lock.State]
	holderReads batch.Group[lock.Name, []lock.Holder]
	ttlRange    ttlRange
	hints       *lru.Cache[lock.Token, node] // where a token was last seen; always checked

	lobby *lobby
	lines lines
	open  context.Context // ends at Drain
	drain context.CancelFunc

	life   context.Context // ends at Close, or with the cause that Failed reports
	end    context.CancelCauseFunc
	chores chores
	closed sync.Once
}

// Open returns at once, whether or not ZooKeeper is reachable.
func Open(cfg Config) (*Store, error) {
	if err := cfg.Validate(); err != nil {
		return nil, err
	}
	addrs, _ := hosts.ParseAddrs(cfg.Servers)
	servers := hosts.New(addrs, cfg.MaxConns, cfg.TLS, cfg.Log)
	hints, err := lru.New[lock.Token, node](maxHints)
	if err != nil {
		return nil, err
	}
	connect := func() (*replica.Conn, error) { return replica.Open(servers, cfg.SessionTimeout, cfg.Digest, cfg.Log) }
	conn, err := connect()
	if err != nil {
		return nil, err
	}
	s := &Store{
		cfg: cfg, log: cfg.Log, tree: newTree(cfg.Root), acl: wire.Anyone,
		conn: conn, servers: servers, hints: hints, lines: lines{byDir: map[string]*line{}},
		// Even if they all end up on one server, half of its budget stays for leases.
		lobby:  &lobby{maxSeats: cfg.MaxWaiters, maxRooms: cfg.MaxConns / 2, open: connect, rooms: []*room{{conn: conn}}},
		keeper: keeper{byToken: map[lock.Token]*kept{}},
		floor:  floor{highest: cfg.MinToken, proven: cfg.MinToken == 0},

		// Acquisitions get at most half of the connections, and give way first.
		acquires: gate{free: min(128, cfg.MaxConns*len(addrs)/2), maxDelay: 250 * time.Millisecond, maxQueue: cfg.MaxWaiters + 4096},
		reads:    gate{free: 128, maxDelay: 250 * time.Millisecond, maxQueue: 4096},
		lists:    gate{free: 4, maxDelay: 250 * time.Millisecond, maxQueue: shortQueue},
		upkeep:   gate{free: 256, maxDelay: 2 * time.Second, maxQueue: 32768},
	}
	if cfg.Digest != "" {
		s.acl = wire.Creator
	}
	s.life, s.end = context.WithCancelCause(context.Background())
	s.open, s.drain = context.WithCancel(s.life)
	s.leases = session.NewManager(s.life, servers, session.Config{Reuse: cfg.Reuse, Digest: cfg.Digest, Log: cfg.Log})
	go s.setUpEagerly()
	go every(s.life, time.Second, func() {
		s.leases.Sweep()
		s.keeper.sweep(s.leases.Cramped())
	})
	go every(s.life, time.Second, s.patrolFloor)
	return s, nil
}

func every(life context.Context, interval time.Duration, do func()) {
	tick := time.NewTicker(interval)
	defer tick.Stop()
	for {
		select {
		case <-tick.C:
			do()
		case <-life.Done():
			return
		}
	}
}

// Close releases no lock: leases belong to their holders.
func (s *Store) Close() {
	s.closed.Do(func() {
		s.chores.wait(time.Second)
		s.end(nil)
		s.leases.Close()
		s.keeper.sweep(true)
		s.lobby.close()
	})
}

// Failed is closed when the store can never work again, and Err says why.
func (s *Store) Failed() <-chan struct{} { return s.life.Done() }

// Err is the reason for Failed.
func (s *Store) Err() error { return context.Cause(s.life) }

// Ready succeeds if a quorum stores a write now, and locks may be granted.
func (s *Store) Ready(ctx context.Context) error {
	if err := s.checkFloor(ctx); err != nil {
		return err
	}
	return s.barrier(ctx)
}

// barrier makes later reads on s.conn reflect every write that was answered,
// anywhere, before barrier was called.
func (s *Store) barrier(ctx context.Context) error {
	if err := s.ensureTree(ctx); err != nil {
		return err
	}
	_, err := s.barriers.Do(ctx, struct{}{}, func() (struct{}, error) {
		ctx, cancel := s.step()
		defer cancel()
		return struct{}{}, s.conn.Barrier(ctx, s.tree.locks)
	})
	if errors.Is(err, wire.ErrNoNode) {
		return s.treeLost()
	}
	return err
}

// step bounds work that is shared between requests, or outlives one.
func (s *Store) step() (context.Context, context.CancelFunc) {
	return context.WithTimeout(s.life, s.cfg.Timeout)
}

// pause sleeps before retry number attempt, for a random time so that rivals
// fall out of step.
func pause(ctx context.Context, attempt int) error {
	limit := 4 * time.Millisecond << min(attempt, 6)
	select {
	case <-time.After(rand.N(limit)):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
