package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"example.com/zklock/internal/bench"
)

const (
	soakDuration = 10 * time.Minute
	floodFactor  = 3
	memoryRows   = 20
	// idleSettling lets the service finish what the earlier load left to do.
	idleSettling = 2 * time.Second
)

func (o *options) idle() bench.Config {
	return bench.Config{Workload: bench.Idle, Duration: o.IdleDuration}
}

func (o *options) mission() bench.Config {
	return bench.Config{Workload: bench.Mission, Rate: o.MissionRate, Duration: o.MissionDuration}
}

func (o *options) flood() bench.Config {
	return bench.Config{Workload: bench.Flood, Rate: o.FloodRate, Duration: o.FloodDuration, Leases: o.FloodLeases, SharedConnections: o.FloodSharesConnections}
}

func (o *options) hold() bench.Config {
	cfg := bench.Config{
		Workload: bench.Hold, Clients: o.Clients, Leases: o.HoldLeases, Rate: o.HoldRate, TTL: o.HoldTTL,
		Duration: o.HoldDuration, Sample: o.HoldSample, NoRenew: o.HoldNoRenew,
	}
	if o.Soak {
		cfg.Duration = soakDuration
	}
	return cfg
}

// runOnce prints a workload's own report, and opens the table of its targets.
func (l *lab) runOnce(ctx context.Context, cfg bench.Config) (*measurement, error) {
	m, err := l.measure(ctx, l.zklock(l.layout.replicas), cfg)
	if err != nil {
		return nil, err
	}
	fmt.Printf("\n```\n%s```\n\nShare of all cores: %s.\n\nZooKeeper writes for each of the %s: %s.\n",
		m.Result, m.cpuShares(), m.Unit, figures(2, m.writesPerUnit()))
	printHeader("Measure", "Target", "Result", "Met")
	printRow("leases lost", "none", fmt.Sprint(m.LeasesLost), verdict(m.LeasesLost == 0))
	return m, nil
}

func (l *lab) runIdle(ctx context.Context) error {
	if !bench.Sleep(ctx, idleSettling) {
		return errInterrupted
	}
	m, err := l.runOnce(ctx, l.idle())
	if err != nil {
		return err
	}
	acquires := m.Latency(bench.OpAcquire, bench.CodeOK)
	printRow("one acquire", "", fmt.Sprintf("p50 %.1f ms, slowest of %d %.1f ms", acquires.P50, acquires.Count, acquires.Max), "")
	return nil
}

func (l *lab) runMission(ctx context.Context) error {
	fmt.Println("\nOn ZooKeeper's stock limits, through two replicas, with each lock released on the other.")
	m, err := l.runOnce(ctx, l.mission())
	if err != nil {
		return err
	}
	// The last few grants arrive after the measured time.
	printRow("jobs a second", fmt.Sprintf("%d, within 1%%", m.OfferedRate), figures(0, m.Rate), verdict(m.Rate >= 0.99*float64(m.OfferedRate)))
	printRow("errors", "none", m.ErrorSummary(), verdict(len(m.Errors) == 0))
	acquires := m.Latency(bench.OpAcquire, bench.CodeOK)
	printRow("acquire p99", "under 50 ms", fmt.Sprintf("%.1f ms", acquires.P99), verdict(acquires.Count > 0 && acquires.P99 < 50))
	var backlog []float64
	for _, s := range m.during(bench.PhaseMeasure) {
		backlog = append(backlog, float64(s.Backlog))
	}
	if third := len(backlog) / 3; third > 0 {
		early, late := median(backlog[:third]), median(backlog[len(backlog)-third:])
		allowed := float64(m.OfferedRate) / 10
		printRow("median backlog, first third and last", fmt.Sprintf("grows by under %.0f", allowed), figures(0, early, late), verdict(late-early < allowed))
	}
	return nil
}

func (l *lab) runFlood(ctx context.Context) error {
	cfg := l.flood()
	if cfg.Rate == 0 {
		cfg.Rate = max(1, int(floodFactor*l.saturatingRate))
	}
	m, err := l.runOnce(ctx, cfg)
	if err != nil {
		return err
	}
	renewals := m.Latency(bench.OpRenewInAll, bench.CodeOK)
	printRow("renewals' p99, with retries", "under 0.5 s", fmt.Sprintf("%.2f s", renewals.P99/1000), verdict(renewals.Count > 0 && renewals.P99 < 500))
	printRow("jobs completed", "", fmt.Sprintf("%.0f a second, of %d offered", m.Rate, m.OfferedRate), "")
	printRow("acquires that the generator could not send", "", fmt.Sprint(m.Errors[bench.CodeNotSent]), "")
	shed := m.Latency(bench.OpAcquire, bench.CodeOverloaded)
	printRow("acquires refused with 429", "", fmt.Sprintf("%d, p50 %.1f ms, p99 %.1f ms", shed.Count, shed.P50, shed.P99), "")
	if l.saturatingRate > 0 {
		printRow("goodput against `saturate`", "", fmt.Sprintf("%.2f×", m.Rate/l.saturatingRate), "")
	}
	return nil
}

func (l *lab) runHold(ctx context.Context) error {
	if err := l.freshReplica(ctx); err != nil {
		return err
	}
	m, err := l.runOnce(ctx, l.hold())
	if err != nil {
		return err
	}
	lateness := m.Expiry.Lateness
	printRow("gone early", "none", fmt.Sprint(m.Early), verdict(m.Early == 0))
	printRow("p99 lateness", "under 1 s", fmt.Sprintf("%.2f s, over %d of %d locks", lateness.P99/1000, lateness.Count, m.Leases),
		verdict(lateness.Count > 0 && lateness.P99 < 1000 && m.Expiry.Overdue == 0))
	if len(m.samples) == 0 {
		return nil
	}
	peak := peakRSS(m.samples)
	printRow("the replica's peak RSS", "under 170 MB", fmt.Sprintf("%.0f MB", peak), verdict(peak < 170))

	printHeader("Until second", "Phase", "Peak RSS, MB")
	for _, phase := range []string{bench.PhasePrepare, bench.PhaseMeasure, bench.PhaseFinish} {
		for span := range slices.Chunk(m.during(phase), len(m.samples)/memoryRows+1) {
			printRow(figures(0, span[len(span)-1].Seconds), phase, figures(0, peakRSS(span)))
		}
	}
	return nil
}

func peakRSS(samples []sample) (mb float64) {
	for _, s := range samples {
		mb = max(mb, s.processes[0].rssMB)
	}
	return mb
}
