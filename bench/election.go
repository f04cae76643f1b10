package main

import (
	"context"
	"time"
)

// outage runs from the leader's death until another server says that it leads.
type outage struct{ from, to time.Time }

// within is how much of the outage lies between two moments.
func (o outage) within(from, to time.Time) time.Duration {
	return max(0, min(o.to.Sub(from), to.Sub(from))-max(o.from.Sub(from), 0))
}

// killLeader returns once there is a new leader. The old one stays dead.
func (l *lab) killLeader(ctx context.Context) (outage, error) {
	leader, err := l.zooKeeper.Leader(ctx)
	if err != nil {
		return outage{}, err
	}
	killed := time.Now()
	l.zooKeeper.Servers()[leader].Kill()
	_, err = l.zooKeeper.Leader(ctx)
	return outage{killed, time.Now()}, err
}

// restartServers starts the dead servers, and waits until all of them serve.
func (l *lab) restartServers(ctx context.Context) error {
	for _, server := range l.zooKeeper.Servers() {
		if err := server.Start(); err != nil {
			return err
		}
	}
	return l.zooKeeper.WaitReady(ctx)
}
