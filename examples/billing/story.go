//go:build unix

package main

import (
	"context"
	"fmt"
	"time"
)

// story freezes one worker past its lease, and tells what happens.
type story struct{}

func (story) Run(ctx context.Context, opts options) error {
	return withSetup(ctx, opts, func(s *setup) error {
		alice, err := s.startWorker(ctx, "alice")
		if err != nil {
			return err
		}
		defer alice.Kill()
		bob, err := s.startWorker(ctx, "bob")
		if err != nil {
			return err
		}
		defer bob.Kill()
		return runStory(ctx, s, alice, bob)
	})
}

func runStory(ctx context.Context, s *setup, alice, bob *process) error {
	const invoice = 42
	hers, his := charge{invoice, 100, true}, charge{invoice, 20, true}
	start := time.Now()
	say := func(line string) { fmt.Printf("%4.1fs  %s\n", time.Since(start).Seconds(), line) }

	read, err := alice.begin(hers)
	if err != nil {
		return err
	}
	say(fmt.Sprintf("alice gets the lock with token %d, and reads a total of %d", read.Token, read.Total))
	if err := alice.Freeze(); err != nil {
		return err
	}
	say(fmt.Sprintf("alice (pid %d) is frozen with SIGSTOP before she can add %d", alice.PID(), hers.Amount))

	say(fmt.Sprintf("bob waits for her %s lease to run out", s.TTL))
	written, err := bob.charge(his)
	if err != nil {
		return err
	}
	say(fmt.Sprintf("bob gets the lock with token %d, adds %d, and writes %d", written.Token, his.Amount, written.Total))

	if err := alice.Thaw(); err != nil {
		return err
	}
	late, err := alice.finish()
	if err != nil {
		return err
	}
	say(fmt.Sprintf("alice wakes, and sends her total of %d with token %d", late.Total, late.Token))
	if late.Step != stepRefused {
		return fmt.Errorf("the fence failed: alice's late total was %s", late.Step)
	}
	say("PostgreSQL refuses it: the invoice has seen a higher token")

	if written, err = alice.charge(hers); err != nil {
		return err
	}
	say(fmt.Sprintf("alice starts again with token %d, adds %d, and writes %d", written.Token, hers.Amount, written.Total))
	total, err := s.ledger.read(ctx, invoice)
	if err != nil {
		return err
	}
	if want := hers.Amount + his.Amount; total != want {
		return fmt.Errorf("the invoice totals %d, not %d", total, want)
	}
	say(fmt.Sprintf("the invoice totals %d: both charges are in it", total))
	return nil
}
