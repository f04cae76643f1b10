// Package zkstore keeps locks in ZooKeeper. It is the only package that knows
// the tree's paths and ZooKeeper's errors.
//
// A holder is an ephemeral node on a session that nobody renews, and the zxid of
// its grant is the fencing token. A renewal replaces the node with one on a newer
// session. A Store holds nothing that another could not find in the tree, so any
// replica can renew or release any lease.
//
// The recipe is in acquire.go, decide.go, grant.go and adopt.go, in change.go with
// renew.go, release.go and revoke.go, and in read.go and history.go. This file only
// connects the parts that they use.
//
// A refusal is a *lock.Error and is current. Any other error leaves the outcome
// unknown. Every method needs a context with a deadline.
package zkstore

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"example.com/zklock/internal/clock"
	"example.com/zklock/internal/lock"
	"example.com/zklock/zkstore/internal/commit"
	"example.com/zklock/zkstore/internal/expiry"
	"example.com/zklock/zkstore/internal/history"
	"example.com/zklock/zkstore/internal/holders"
	"example.com/zklock/zkstore/internal/inspect"
	"example.com/zklock/zkstore/internal/layout"
	"example.com/zklock/zkstore/internal/lease"
	"example.com/zklock/zkstore/internal/mainconn"
	"example.com/zklock/zkstore/internal/queue"
	"example.com/zklock/zkstore/internal/setup"
	"example.com/zklock/zkstore/internal/tokenfloor"
	"example.com/zklock/zkstore/internal/usage"
	"example.com/zklock/zkstore/internal/watchers"
	"example.com/zklock/zkstore/internal/zk/hosts"
	"example.com/zklock/zkstore/internal/zk/keepalive"
	"example.com/zklock/zkstore/internal/zk/survey"
	"example.com/zklock/zkstore/internal/zk/wire"
	"example.com/zklock/zkstore/internal/zk/zkconn"
)

// closeTimeout bounds the tidying up as a replica stops.
const closeTimeout = 2 * time.Second

// Store is safe for concurrent use.
type Store struct {
	cfg  Config
	tree *layout.Tree

	servers   *hosts.Set
	survey    *survey.Survey
	session   *keepalive.Conn
	setup     *setup.Builder
	conn      *mainconn.Conn
	leases    *lease.Pool
	floor     *tokenfloor.Floor
	holders   *holders.Index
	ledger    *usage.Ledger
	history   *history.History
	expirer   *expiry.Expirer
	queues    *queue.Queues
	inspector *inspect.Inspector
	watchers  *watchers.Hub
	limits    *limits
	probes    probes
	refusal   atomic.Pointer[lock.Error] // why the tree could not be opened, unless it is an outage

	life   context.Context // ends at Close, or with the cause that Failed reports
	end    context.CancelCauseFunc
	closed sync.Once
	// open ends as Close begins, a moment before life does.
	open       context.Context
	beginClose context.CancelFunc
}

// Open returns at once, whether or not ZooKeeper is reachable.
func Open(cfg Config) (*Store, error) {
	cfg.HistoryAge = cmp.Or(cfg.HistoryAge, DefaultHistoryAge)
	cfg.MaxStored = cmp.Or(cfg.MaxStored, DefaultMaxStored)
	s, err := newStore(context.Background(), cfg)
	if err != nil {
		return nil, err
	}
	cutoff := commit.NewCutoff(s.tree.Buckets[:]...)
	if err := s.connect(cutoff); err != nil {
		return nil, err
	}
	dialer := zkconn.Dialer{Servers: s.servers, Digest: cfg.Digest}
	s.conn = mainconn.New(s.life, dialer, cutoff, s.floor)
	s.leases = lease.NewPool(s.life, func(ctx context.Context, session wire.Welcome) (lease.Conn, error) {
		return dialer.Dial(ctx, session, nil)
	}, cutoff)
	s.holders = holders.New(s.conn, s.leases, s.backgroundContext)
	s.ledger = usage.NewLedger(cfg.MaxStored)
	s.history = history.New(s.conn, s.tree, history.Bounds{
		PerName: holdsPerName, Total: holdsInAll, Age: cfg.HistoryAge, Room: func() int64 { return cfg.MaxStored - s.ledger.Bytes() },
	}, s.backgroundContext)
	s.expirer = expiry.New(s.conn, s.expired, cfg.Log)
	s.inspector = inspect.New(s.conn, s.tree, s.expirer, s.holders.AskToPause, s.backgroundContext)
	s.watchers = watchers.New(s.life, s.inspector.Follow, cfg.Timeout)
	s.queues = queue.New(s.life, queue.Config{
		Conn: s.conn, Expirer: s.expirer, Leases: s.leases, Timeout: cfg.Timeout, MaxKept: cfg.MaxWaiters,
		Sessions: queue.NewSessions(s.session, func(keep time.Duration) (queue.Session, error) { return s.keepAlive(keep, cutoff) }),
	})

	go s.conn.Run()
	s.servers.Monitor(s.life)
	go s.expirer.Run(s.life)
	go s.runCensuses()
	go s.history.RunTrims(s.life, s.setup.Lost)
	go s.watchTree()
	go s.every(time.Second, func(ctx context.Context) { _ = s.checkFloor(ctx) }) // the floor logs what it finds
	go s.every(time.Second, func(ctx context.Context) { s.leases.CloseEmpty(ctx, s.conn) })
	go s.every(5*time.Second, func(context.Context) { s.holders.Sweep() })
	return s, nil
}

func newStore(ctx context.Context, cfg Config) (*Store, error) {
	if err := cfg.Validate(); err != nil {
		return nil, err
	}
	addrs, _ := hosts.ParseAddrs(cfg.Servers)
	s := &Store{
		cfg: cfg, tree: layout.NewTree(cfg.Root),
		servers: hosts.New(addrs, cfg.TLS, cfg.Log), floor: tokenfloor.New(cfg.MinToken, cfg.Log),
		limits: newLimits(cfg),
	}
	s.life, s.end = context.WithCancelCause(ctx)
	s.open, s.beginClose = context.WithCancel(s.life)
	s.survey = &survey.Survey{
		Life: s.life, Servers: s.servers, Digest: cfg.Digest, Root: cfg.Root, SnapshotSync: cfg.SnapshotSync, Log: cfg.Log,
		Lost: func() { s.setup.Lost() },
	}
	return s, nil
}

// connect starts the store's own session, and gives it to the setup.
func (s *Store) connect(cutoff *commit.Cutoff) (err error) {
	if s.session, err = s.keepAlive(0, cutoff); err != nil {
		return err
	}
	s.setup = setup.New(&setup.Builder{
		Session: s.session, Tree: s.tree, ACL: wire.ACLFor(s.cfg.Digest), Init: s.cfg.Init,
		Settle: s.survey.Settle, Background: s.backgroundContext,
	})
	return nil
}

// keepAlive opens a session that outlives the replica by at least keep.
func (s *Store) keepAlive(keep time.Duration, cutoff *commit.Cutoff) (*keepalive.Conn, error) {
	conn, err := keepalive.Open(s.servers, max(s.cfg.SessionTimeout, keep), s.cfg.Digest, cutoff, s.cfg.Log)
	if err == nil && keep > 0 {
		go conn.PingOften()
	}
	return conn, err
}

func (s *Store) every(interval time.Duration, do func(context.Context)) {
	for clock.Sleep(s.life, interval) == nil {
		ctx, cancel := s.backgroundContext()
		do(ctx)
		cancel()
	}
}

// backgroundContext bounds work that is shared between requests, or outlives one.
func (s *Store) backgroundContext() (context.Context, context.CancelFunc) {
	return context.WithTimeout(s.life, s.cfg.Timeout)
}

// Drain ends every wait, now and from now on. Other requests are still served.
func (s *Store) Drain() { s.limits.waits.Drain() }

// Close releases no lock: leases belong to their holders.
func (s *Store) Close() {
	s.closed.Do(func() {
		s.beginClose()
		ctx, cancel := context.WithTimeout(s.life, closeTimeout)
		defer cancel()
		s.awaitCleanups(ctx)
		s.leases.CloseAllEmpty(ctx, s.conn)
		s.end(nil)
		s.queues.Sessions.Close()
	})
}

// Failed is closed when the store can never work again, and Err says why.
func (s *Store) Failed() <-chan struct{} { return s.life.Done() }

// Err is the reason for Failed.
func (s *Store) Err() error { return context.Cause(s.life) }

// explain names the cause of an error that only an operator can mend.
func (s *Store) explain(err error) error {
	if errors.Is(err, commit.ErrNoTree) {
		s.setup.Lost()
		return setup.ErrMissing
	}
	if code, _ := errors.AsType[wire.Code](err); wire.Permanent(code) {
		return &lock.Error{Code: lock.Unavailable, Detail: "the request was refused by " + code.Error(), Cause: err}
	}
	return err
}
