package random

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/zklock/tests/faults/checker"
	"example.com/zklock/tests/harness"
)

// A run is a series of cycles. Each has a burst of faults, their settling, and a quiet period.
const (
	// cycleLength is about how long one takes. They are stretched or squeezed to fill a run.
	cycleLength = 90 * time.Second
	// quietLength is the quiet time that ends each.
	quietLength = 12 * time.Second
	// hushedFor is how much longer it may take to get that, with the crowds hushed.
	// It may go on until mostHushed for two thirds of it, since a run must have half.
	hushedFor  = 35 * time.Second
	mostHushed = 150 * time.Second
	longHush   = 4 * time.Second
)

func (c Config) cycles() int { return max(int(c.Duration.Round(cycleLength)/cycleLength), 1) }

// timeInBursts is 0 for a run that is too short for any.
func (c Config) timeInBursts() time.Duration {
	return max(c.Duration-time.Duration(c.cycles())*(checker.Settling+quietLength), 0)
}

// minQuiet is half of what the run aims for.
func (c Config) minQuiet() time.Duration { return time.Duration(c.cycles()) * quietLength / 2 }

// schedule decides when things break.
type schedule struct {
	Config
	lanes    []*lane
	servers  []string
	gateways []*gateway
	log      *recorder
	floods   int // so far
}

func newSchedule(cfg Config, r *rig, gateways []*gateway, log *recorder) *schedule {
	lanes := []*lane{serverLane(r.ensemble, log), replicaLane(gateways), linkLane(r.taps, log)}
	for i, l := range lanes {
		l.random = rand.New(rand.NewPCG(cfg.Seed, ^uint64(i)))
	}
	return &schedule{Config: cfg, lanes: lanes, servers: harness.Addrs(r.ensemble), gateways: gateways, log: log}
}

// run fits each burst to the time that is left.
func (s *schedule) run(ctx context.Context) error {
	if s.NoQuiet {
		return s.burst(ctx, s.Duration, true)
	}
	for left := s.cycles(); left > 0 && ctx.Err() == nil && !s.full(); left-- {
		var settling time.Duration
		if s.timeInBursts() > 0 {
			share := (s.Duration - s.log.now()) / time.Duration(left)
			if err := s.burst(ctx, share-checker.Settling-quietLength, left == 1); err != nil {
				return err
			}
			settling = checker.Settling
		}
		s.calm(ctx, settling)
		answers, faults, _ := s.log.progress()
		fmt.Fprintf(s.Progress, "%4.0f s: %d answers, %d faults, %.0f s quiet\n", s.log.now().Seconds(), answers, faults, s.log.quietTime().Seconds())
	}
	if missing := s.missingKinds(); missing > 0 {
		return fmt.Errorf("%d kinds of fault had no turn; give the run more time", missing)
	}
	return nil
}

// burst runs every lane, with a flood half way, and returns with everything healed. The
// last one goes on while a minimum is unmet.
func (s *schedule) burst(ctx context.Context, length time.Duration, last bool) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	injecting, ctx := errgroup.WithContext(ctx)
	for _, l := range s.lanes {
		injecting.Go(func() error { return l.run(ctx, s.log) })
	}
	injecting.Go(func() error {
		if sleep(ctx, length/2) {
			s.flood(ctx)
		}
		return nil
	})
	sleep(ctx, length)
	for last && ctx.Err() == nil && !s.enough() && !s.full() && s.log.now() < 2*s.Duration {
		sleep(ctx, time.Second)
	}
	stop()
	return injecting.Wait()
}

// calm probes the servers until the checker can find quietLength more of quiet time. A
// flood comes early in that time.
func (s *schedule) calm(ctx context.Context, settling time.Duration) {
	s.log.calm.Store(true)
	defer s.log.calm.Store(false)
	var beside sync.WaitGroup
	defer beside.Wait()
	ctx, cancel := context.WithTimeout(ctx, settling+quietLength+mostHushed)
	defer cancel()
	lateFrom := time.Now().Add(settling + quietLength + hushedFor)

	before := s.log.quietTime()
	for i, server := range s.servers {
		beside.Go(func() { s.log.fail(probe(ctx, i, server, s.log)) })
	}
	beside.Go(func() {
		if sleep(ctx, settling+2*time.Second) {
			s.flood(ctx)
		}
	})
	sleep(ctx, settling+quietLength+time.Second/2)
	for ctx.Err() == nil && s.log.quietTime() < before+quietLength {
		if time.Now().After(lateFrom) && s.log.quietTime() > before+quietLength*2/3 {
			return
		}
		s.log.hush(longHush)
		sleep(ctx, 200*time.Millisecond)
	}
}

func (s *schedule) flood(ctx context.Context) {
	s.floods++
	flood(ctx, s.gateways[floodedReplica], fmt.Sprint(floodPrefix, s.floods), min(4*s.Callers, maxFlooders))
}

// full reports whether the history has no room for another cycle.
func (s *schedule) full() bool {
	answers, _, _ := s.log.progress()
	return answers >= maxAnswers
}

func (s *schedule) enough() bool {
	answers, faults, _ := s.log.progress()
	return answers >= s.MinAnswers && faults >= s.MinFaults && s.missingKinds() == 0 && len(s.log.unproven()) == 0
}

// missingKinds counts the kinds of fault that must have a turn, and have had none.
func (s *schedule) missingKinds() (missing int) {
	if !s.EveryKind {
		return 0
	}
	for _, l := range s.lanes {
		missing += len(l.faults)
	}
	_, _, kinds := s.log.progress()
	return missing - kinds
}
