package zkstore

import "example.com/zklock/zkstore/internal/tokenfloor"

// Stats is a store's condition, for metrics.
type Stats struct {
	Connected bool // the sessions that the replica keeps alive have connections
	Behind    bool // the ensemble is behind a token already issued
	Waiters   int  // waiting PUTs and blocking GETs
	Servers   []ServerStats
	Shed      uint64 // requests turned away for overload
	Expired   uint64 // leases that this replica ended

	SessionsCreated uint64 // for leases
	SessionsReused  uint64 // holders written on a session that had one already
	Reattaches      uint64 // to renew a lease of format 1, or to close an empty session
	IdleSessions    int    // long ones that take no more writes, and are to be closed
	FastPath        bool   // the same as Connected: every server is as good as the leader
}

// ServerStats is about one address in Config.Servers.
type ServerStats struct {
	Addr   string
	Conns  int
	Usable bool
}

// Stats asks nothing of ZooKeeper.
func (s *Store) Stats() Stats {
	sessions, connected := s.leases.Stats(), s.reader.Connected() && s.session.Connected()
	stats := Stats{
		Connected: connected, Behind: s.floor.State() == tokenfloor.Behind,
		Waiters: s.limits.waits.Count(), Shed: s.limits.shed.Load(), Expired: s.expirer.Expired(),
		SessionsCreated: sessions.Created, SessionsReused: sessions.Shared, Reattaches: sessions.Attached,
		IdleSessions: sessions.Unclosed, FastPath: connected,
	}
	for _, host := range s.servers.Hosts() {
		stats.Servers = append(stats.Servers, ServerStats{Addr: host.Addr, Conns: host.Conns(), Usable: host.Usable()})
	}
	return stats
}
