package random

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/zklock/tests/faults/checker"
	"example.com/zklock/tests/harness"
)

// maxAnswers ends a run early. That bounds its memory, which holds the whole history.
const maxAnswers = 4_000_000

// minAudited is well below the number of locks that the keepers take during two snapshots.
const minAudited = 50

// These are well below what the patient crowds and the steady holders do in one quiet period.
const (
	minQuietWaits    = 5
	minQuietRenewals = 10
)

// Config describes a run. Its faults go on past Duration, for at most as long again,
// while a minimum is unmet.
type Config struct {
	Seed       uint64
	Servers    int
	Callers    int // clients that never pause, beside some hundred that do
	Duration   time.Duration
	MinAnswers int  // calls answered 200, 202, 204, 409 or 410
	MinFaults  int  // not counting the clients' own mishaps
	EveryKind  bool // each kind of fault must have had a turn
	NoQuiet    bool // faults fill the run, so no call is judged on progress
	Progress   io.Writer
}

// Result is a finished run.
type Result struct {
	Config
	History  []checker.Op
	Report   checker.Report
	Faults   map[string]int // by kind
	Mishaps  map[string]int // of clients, by kind
	Trapped  map[string]int // writes that the wiretap caught, by kind
	Features map[string]int // successes, by feature
	Logs     []string       // of the replicas
	Elapsed  time.Duration  // of the workload
	Settling time.Duration
	Checking time.Duration
	// Err is trouble that the history does not show, such as a replica's panic,
	// an answer that breaks openapi.yaml, or a server that never came back.
	Err error

	measures measures
}

// Failed reports whether anything at all went wrong.
func (r *Result) Failed() bool { return r.Err != nil || len(r.Report.Violations) > 0 }

// Run plays one schedule and checks its history. An error means that it could not begin.
func Run(ctx context.Context, backend harness.Backend, cfg Config) (*Result, error) {
	r, err := startRig(ctx, backend, harness.EnsembleSpec{Servers: cfg.Servers, Partitionable: true, Settings: snapshotSettings})
	if err != nil {
		return nil, err
	}
	if err := addBallast(ctx, r.ensemble); err != nil {
		return nil, errors.Join(err, r.close())
	}
	log := newRecorder(min(2*cfg.MinAnswers, maxAnswers), cfg.Duration)
	var gateways []*gateway
	for i, replica := range r.replicas {
		g := newGateway(i, replica, log)
		g.roundTrip = 2 * distances[i]
		log.add(checker.Op{Kind: checker.Link, Replica: i, RoundTrip: g.roundTrip})
		gateways = append(gateways, g)
	}
	result := &Result{Config: cfg}
	keepers := newKeepers(cfg.Seed, gateways[:keeperReplicas], log.quota)
	play(ctx, newSchedule(cfg, r, gateways, log), keepers)
	result.Elapsed = log.now()
	if unproven := log.unproven(); len(unproven) > 0 {
		log.fail(fmt.Errorf("these features never worked: %q", unproven))
	}
	log.fail(restartFromSnapshots(ctx, r, keepers, log))
	direct, auditErr := gatewayToEachServer(ctx, r, log)
	if auditErr == nil {
		auditErr = audit(ctx, direct, keepers, log)
	}
	log.fail(auditErr)
	if auditErr == nil {
		log.fail(settle(ctx, r, gateways, log))
	}
	log.fail(recallAll(ctx, direct, log))
	result.Settling = log.now() - result.Elapsed
	log.fail(r.close())
	for _, replica := range r.replicas {
		text, err := replica.Log()
		log.fail(err)
		result.Logs = append(result.Logs, withoutAuditLines(text))
	}

	began := time.Now()
	// One grant in fifty answers tells a working service from one that only refuses.
	options := checker.Options{
		MinAnswers: cfg.MinAnswers, MinGrants: max(cfg.MinAnswers/50, 1), MinFaults: cfg.MinFaults + 1, // with the last restart
		MinExpiries: int(cfg.Duration / (100 * time.Second)), MinAudited: minAudited, MinAuditedBlocks: 1, Unsettled: auditErr != nil,
	}
	if !cfg.NoQuiet {
		options.MinQuiet = cfg.minQuiet()
		options.MinWaits = minQuietWaits
		options.MinRenewals = minQuietRenewals
	}
	result.Report = checker.Check(log.history, options)
	result.Checking, result.Trapped, result.measures = time.Since(began), log.trapped, measure(log.history, result.Elapsed)
	result.Features = log.features
	result.History, result.Faults, result.Mishaps, result.Err = log.history, log.faults, log.mishaps, log.err()
	return result, nil
}

// withoutAuditLines leaves a replica's errors. In a long run those lines would bury them.
func withoutAuditLines(log string) string {
	var kept strings.Builder
	for line := range strings.Lines(log) {
		if !strings.Contains(line, `"message":"audit"`) {
			kept.WriteString(line)
		}
	}
	return kept.String()
}

// play runs the workload through the schedule, and returns with everything healed.
func play(ctx context.Context, s *schedule, keepers []*keeper) {
	working, stopWork := context.WithCancel(ctx)
	var workload sync.WaitGroup
	workload.Go(func() { runWorkload(working, s.Config, s.gateways, s.log) })
	for _, k := range keepers {
		workload.Go(func() { s.log.fail(k.goRound(working)) })
	}
	s.log.fail(s.run(ctx))
	stopWork()
	workload.Wait()
}

// settle waits for every lock to come free, clearing any block, and then for each server's tree
// to empty. Whatever stays goes into the history, for the checker to judge.
func settle(ctx context.Context, r *rig, gateways []*gateway, log *recorder) error {
	readying, cancel := context.WithTimeout(ctx, harness.Patience)
	defer cancel()
	if err := r.waitReady(readying); err != nil {
		return err
	}
	if !sweep(ctx, gateways[0], log) {
		return errors.New("some locks never came free, so the trees were not examined")
	}

	// Left alone, ZooKeeper reaps the containers that no replica cleared once a minute.
	reaping, cancel := context.WithTimeout(ctx, 2*time.Minute+harness.Patience)
	defer cancel()
	for _, server := range harness.Addrs(r.ensemble) {
		if empty, err := awaitEmptyTree(reaping, r, server, log); !empty {
			return err
		}
	}
	return nil
}

func awaitEmptyTree(ctx context.Context, r *rig, server string, log *recorder) (empty bool, err error) {
	tree, err := harness.OpenTree(ctx, []string{server})
	if err != nil {
		return false, err
	}
	defer tree.Close()
	for {
		nodes, err := tree.Locks(root)
		if err == nil && len(nodes) == 0 {
			return true, nil
		}
		if !sleep(ctx, 500*time.Millisecond) {
			for i, node := range nodes {
				if i < describedLeftovers {
					node.Path = describeLeftover(harness.Addrs(r.ensemble), node.Path)
				}
				log.add(checker.Op{Kind: checker.Leftover, Name: node.Path, Sent: log.now(), Done: log.now()})
			}
			return false, err
		}
	}
}

// sweep inspects each name, the latest first, until nobody holds, blocks or waits, and reports
// whether that came about in time.
func sweep(ctx context.Context, g *gateway, log *recorder) (free bool) {
	var names []string
	seen := map[string]bool{}
	for _, op := range slices.Backward(log.history) {
		if !op.IsCall() || op.Kind == checker.List {
			continue
		}
		for _, name := range op.Names() {
			if !seen[name] {
				seen[name], names = true, append(names, name)
			}
		}
	}
	ctx, cancel := context.WithTimeout(ctx, harness.Patience)
	defer cancel()
	var sweeping errgroup.Group
	sweeping.SetLimit(256)
	for _, name := range names {
		sweeping.Go(func() error {
			for {
				op := g.call(checker.Op{Kind: checker.Inspect, Name: name}, 10*time.Second)
				if op.BlockedBy != nil {
					g.call(checker.Op{Kind: checker.Clear, Name: name, Token: op.BlockedBy.Token, Reason: "the run is over"}, 10*time.Second)
				} else if op.Definite() && !op.Held && len(op.Waiters) == 0 {
					return nil
				}
				if !sleep(ctx, 200*time.Millisecond) {
					return ctx.Err()
				}
			}
		})
	}
	return sweeping.Wait() == nil
}
