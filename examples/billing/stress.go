//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// stress runs the same freezes with the fence and without.
type stress struct {
	Workers int `default:"4" help:"Worker processes."`
	Freezes int `default:"5" help:"Freezes in each of the two runs."`
	Charges int `default:"5" help:"Charges by each worker for each freeze."`
}

func (c stress) Validate() error {
	if c.Workers < 2 || c.Workers > 32 {
		return fmt.Errorf("--workers is %d; choose from 2 to 32", c.Workers)
	}
	if c.Freezes < 1 || c.Charges < 1 {
		return errors.New("--freezes and --charges must be at least 1")
	}
	return nil
}

// tally counts a run's events. Each charge is of 1, so the invoice's total
// should equal acknowledged.
type tally struct {
	acknowledged atomic.Int64
	refused      atomic.Int64 // writes of woken workers
}

func (c stress) Run(ctx context.Context, opts options) error {
	return withSetup(ctx, opts, func(s *setup) error {
		const row = "%-5v  %7v  %14v  %12v  %11v  %4v\n"
		fmt.Printf(row, "fence", "freezes", "writes refused", "acknowledged", "in database", "lost")
		for i, fence := range []string{"on", "off"} {
			order := charge{Invoice: i + 1, Amount: 1, Fenced: fence == "on"}
			var counts tally
			if err := c.play(ctx, s, order, &counts); err != nil {
				return err
			}
			total, err := s.ledger.read(ctx, order.Invoice)
			if err != nil {
				return err
			}
			lost := counts.acknowledged.Load() - total
			fmt.Printf(row, fence, c.Freezes, counts.refused.Load(), counts.acknowledged.Load(), total, lost)
			if order.Fenced && lost != 0 {
				return errors.New("the fence failed: the total is not the sum of the acknowledged charges")
			}
		}
		return nil
	})
}

func (c stress) play(ctx context.Context, s *setup, order charge, counts *tally) error {
	workers := make([]*process, c.Workers)
	for i := range workers {
		p, err := s.startWorker(ctx, fmt.Sprintf("worker-%d", i+1))
		if err != nil {
			return err
		}
		defer p.Kill()
		workers[i] = p
	}
	for i := range c.Freezes {
		if err := c.round(ctx, workers, workers[i%len(workers)], order, counts); err != nil {
			return err
		}
	}
	return nil
}

// round freezes the victim after its read, and sets the others going. It wakes
// the victim once one of them has written, so the victim's total is always stale.
func (c stress) round(ctx context.Context, workers []*process, victim *process, order charge, counts *tally) error {
	if _, err := victim.begin(order); err != nil {
		return err
	}
	if err := victim.Freeze(); err != nil {
		return err
	}
	overtaken := make(chan struct{})
	overtake := sync.OnceFunc(func() { close(overtaken) })
	work := func(p *process, charges int) error {
		for range charges {
			if _, err := p.charge(order); err != nil {
				return err
			}
			counts.acknowledged.Add(1)
			overtake()
		}
		return nil
	}

	group, ctx := errgroup.WithContext(ctx)
	for _, p := range workers {
		if p != victim {
			group.Go(func() error { return work(p, c.Charges) })
		}
	}
	group.Go(func() error {
		select {
		case <-overtaken:
		case <-ctx.Done():
			return ctx.Err()
		}
		if err := victim.Thaw(); err != nil {
			return err
		}
		late, err := victim.finish()
		if err != nil {
			return err
		}
		if late.Step == stepRefused {
			counts.refused.Add(1)
			return work(victim, c.Charges)
		}
		counts.acknowledged.Add(1)
		return work(victim, c.Charges-1)
	})
	return group.Wait()
}
