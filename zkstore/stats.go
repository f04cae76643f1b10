package zkstore

// Stats is a store's condition, for metrics.
type Stats struct {
	Connected bool // the replica's own session has a connection
	Behind    bool // the ensemble is behind a token already issued
	Waiters   int  // waiting PUTs and blocking GETs
	Servers   []ServerStats

	SessionsCreated, SessionsReused, Reattaches uint64
	IdleSessions                                int
	FastPath                                    bool   // the leader is known
	Shed                                        uint64 // requests turned away for overload
}

// ServerStats is about one address in Config.Servers.
type ServerStats struct {
	Addr   string
	Conns  int
	Usable bool
}

// Stats asks nothing of ZooKeeper.
func (s *Store) Stats() Stats {
	sessions := s.leases.Stats()
	stats := Stats{
		Connected: s.conn.Connected(), Waiters: s.lobby.occupied(), Shed: s.shed.Load(),
		SessionsCreated: sessions.Created, SessionsReused: sessions.Reused, Reattaches: sessions.Reattached,
		IdleSessions: sessions.Idle, FastPath: sessions.LeaderKnown,
	}
	_, stats.Behind = s.floor.state()
	for _, host := range s.servers.Hosts() {
		open, _ := host.Conns()
		stats.Servers = append(stats.Servers, ServerStats{Addr: host.Addr, Conns: open, Usable: host.Trusted()})
	}
	return stats
}
