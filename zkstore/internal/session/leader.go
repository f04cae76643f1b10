package session

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"time"

	"example.com/zklock/zkstore/internal/hosts"
	"example.com/zklock/zkstore/internal/wire"
)

const (
	// A finding is made again after proofRefresh, and dropped after twice that,
	// because a rebuilt ensemble reuses epochs.
	proofRefresh = 30 * time.Second
	proofTimeout = 5 * time.Second
	proofSession = 10 * time.Second
	// firstProofGap separates attempts, doubling while they fail.
	firstProofGap = 250 * time.Millisecond

	configPath = "/zookeeper/config"
)

// term says that the server with an id led an epoch. Only that server proposes
// in that epoch, and it drops every connection when its role changes. So a
// connection that ends there, and carries a write of that epoch, ends at the leader.
type term struct {
	host   *hosts.Host // an address that reached it; a hint only
	server uint8
	epoch  int64
	proved time.Time
}

// serverOf returns the id of the server that created a session.
func serverOf(session int64) uint8 { return uint8(session >> 56) }

func epochOf(zxid int64) int64 { return zxid >> 32 }

// leadership keeps track of the present term, in the background and on demand.
type leadership struct {
	mu       sync.Mutex
	term     *term // nil if unknown
	busy     bool
	failures int
	retryAt  time.Time
}

// leader returns the present term, or nil if it is unknown.
func (m *Manager) leader() *term {
	l := &m.leadership
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.term != nil && time.Since(l.term.proved) > 2*proofRefresh {
		l.term = nil
	}
	if due := l.term == nil || time.Since(l.term.proved) > proofRefresh; due && !l.busy && time.Now().After(l.retryAt) {
		l.busy = true
		go m.findLeader()
	}
	return l.term
}

// depose forgets a term that a write of another epoch has shown to be over.
func (m *Manager) depose(old *term) {
	l := &m.leadership
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.term == old {
		l.term = nil
	}
}

func (m *Manager) findLeader() {
	ctx, cancel := context.WithTimeout(m.life, proofTimeout)
	defer cancel()
	found, err := m.proveLeader(ctx)

	l := &m.leadership
	l.mu.Lock()
	defer l.mu.Unlock()
	if err == nil {
		if l.term == nil {
			m.cfg.Log.Info().Str("leader", found.host.Addr).Int64("epoch", found.epoch).Msg("keeping lease connections at the leader")
		}
		l.term, l.failures = found, 0
	} else if l.failures++; l.failures == 3 {
		m.cfg.Log.Info().Err(err).Msg("cannot tell which server leads; each grant and renewal takes a new connection")
	}
	l.busy, l.retryAt = false, time.Now().Add(min(firstProofGap<<min(l.failures, 8), proofRefresh))
}

// proveLeader asks each address who leads, and then proves the answer on one
// connection. The asking alone would not do: an address may be a load balancer,
// which sends the next connection elsewhere.
func (m *Manager) proveLeader(ctx context.Context) (*term, error) {
	host := m.servers.Leader(ctx)
	if host == nil {
		return nil, errors.New("no server says that it leads")
	}
	// Twice, so that a connection that happens to break proves nothing.
	first, err := m.testLeader(ctx, host)
	if err != nil {
		return nil, err
	}
	second, err := m.testLeader(ctx, host)
	if err == nil && (first.server != second.server || first.epoch != second.epoch) {
		err = fmt.Errorf("%s does not keep to one server", host.Addr)
	}
	return second, err
}

// testLeader moves a session to another server, and then reads on its first
// connection. A follower serves that read. Only the leader, which records where
// each session is, hangs up.
func (m *Manager) testLeader(ctx context.Context, host *hosts.Host) (*term, error) {
	others := slices.DeleteFunc(slices.Clone(m.servers.Hosts()), func(h *hosts.Host) bool { return h == host })
	here, welcome, err := m.handshake(ctx, Credentials{TTL: proofSession}, hosts.Patience, hosts.Choice{Avoid: others})
	if err != nil {
		return nil, err
	}
	defer here.closeSession()
	written, err := here.call(ctx, func(xid int32) []byte { return wire.Multi(xid, []wire.Op{wire.Check(configPath)}) })
	if err != nil {
		return nil, err
	}
	found := &term{host: host, server: serverOf(welcome.ID), epoch: epochOf(written.Zxid), proved: time.Now()}
	readConfig := func(xid int32) []byte { return wire.GetData(xid, configPath) }
	reply, err := here.call(ctx, readConfig)
	if err != nil {
		return nil, err
	}
	switch members, err := countMembers(reply); {
	case err != nil:
		return nil, err
	case members <= 1:
		return found, nil
	case len(others) == 0:
		return nil, fmt.Errorf("the ensemble has %d servers, and --zk names one address", members)
	}

	moved := Credentials{ID: welcome.ID, Password: welcome.Password, TTL: proofSession}
	there, welcome, err := m.handshake(ctx, moved, hosts.Patience, hosts.Choice{Avoid: []*hosts.Host{host}})
	if err != nil {
		return nil, err
	}
	defer there.closeSession()
	// Had the session moved within one server, that would have closed the first
	// connection. An auth packet is answered without a look at the session.
	if err := here.authenticate(ctx, "ip", ""); err != nil || welcome.ID == 0 {
		return nil, errors.New("two addresses lead to one server")
	}
	if _, err := here.call(ctx, readConfig); !errors.Is(err, errHungUp) {
		return nil, fmt.Errorf("%s did not answer as the leader would", host.Addr)
	}
	return found, nil
}

var memberLine = regexp.MustCompile(`(?m)^server\.(\d+)=`)

// countMembers reads the ensemble's configuration, which a lone server leaves empty.
func countMembers(reply wire.Reply) (int, error) {
	config, _, err := reply.Data()
	if err != nil {
		return 0, fmt.Errorf("reading %s: %w", configPath, err)
	}
	lines := memberLine.FindAllSubmatch(config, -1)
	for _, line := range lines {
		if _, err := strconv.ParseUint(string(line[1]), 10, 8); err != nil {
			return 0, fmt.Errorf("the server id %s does not fit in a session id", line[1])
		}
	}
	return len(lines), nil
}
