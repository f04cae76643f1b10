package main

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"example.com/zklock/internal/bench"
)

const (
	failoverTTL = 10 * time.Second
	// The leader dies this many seconds into the measured phase.
	failoverKillSecond = 5
	// failoverDuration leaves two TTLs after the kill, so that every lease that
	// survives has been renewed under the new leader.
	failoverDuration = failoverKillSecond*time.Second + 2*failoverTTL
)

func (o *options) failover() bench.Config {
	return bench.Config{Workload: bench.Keep, Leases: o.FailoverLeases, Clients: o.FailoverClients, TTL: failoverTTL, Duration: failoverDuration}
}

// runFailover kills ZooKeeper's leader while many leases are being renewed.
func (l *lab) runFailover(ctx context.Context) error {
	var election outage
	var killing sync.WaitGroup
	killErr := errors.New("the run ended before the leader was killed")
	cfg, seconds := l.failover(), 0
	cfg.OnTick = func(tick bench.Tick) {
		if tick.Phase != bench.PhaseMeasure {
			return
		}
		if seconds++; seconds == failoverKillSecond {
			killing.Go(func() { election, killErr = l.killLeader(ctx) })
		}
	}
	m, err := l.runOnce(ctx, cfg)
	killing.Wait()
	if err = errors.Join(err, killErr); err != nil {
		return err
	}
	renewals := m.Latency(bench.OpRenewInAll, bench.CodeOK)
	printRow("leases taken", fmt.Sprint(cfg.Leases), fmt.Sprint(m.Leases), verdict(m.Leases == cfg.Leases))
	printRow("time without a leader", "", fmt.Sprintf("%.2f s", election.to.Sub(election.from).Seconds()), "")
	printRow("slowest renewal, with retries", "", fmt.Sprintf("%.2f s", renewals.Max/1000), "")
	return l.restartServers(ctx)
}
