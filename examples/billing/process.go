//go:build unix

package main

import (
	"context"
	"fmt"

	"example.com/zklock/examples/internal/rig"
)

// process is the parent's handle on a worker.
type process struct{ *rig.Worker }

// startWorker starts a worker. No wait for it is endless, because it gives up on a
// charge that takes too long, and exits.
func (s *setup) startWorker(ctx context.Context, name string) (*process, error) {
	w, err := s.rig.StartWorker(ctx, name, "--url="+s.URL, "--ttl="+s.TTL.String())
	return &process{w}, err
}

// begin returns once the worker has taken the lock and read the invoice.
func (p *process) begin(order charge) (report, error) {
	for range maxAttempts {
		if err := p.Orders.Encode(order); err != nil {
			return report{}, err
		}
		if r, err := p.next(); err != nil || r.Step == stepRead {
			return r, err
		}
	}
	return report{}, fmt.Errorf("%s could not read in %d attempts; try a longer --ttl", p.Name, maxAttempts)
}

// finish lets the worker write, and returns what came of it.
func (p *process) finish() (report, error) {
	if err := p.Orders.Encode(struct{}{}); err != nil {
		return report{}, err
	}
	return p.next()
}

// maxAttempts allows for a busy machine, which can cost any worker its lease.
const maxAttempts = 10

// charge repeats an order until it is written. That is safe, because a refused
// write has changed nothing.
func (p *process) charge(order charge) (report, error) {
	for range maxAttempts {
		if _, err := p.begin(order); err != nil {
			return report{}, err
		}
		if r, err := p.finish(); err != nil || r.Step == stepWritten {
			return r, err
		}
	}
	return report{}, fmt.Errorf("%s could not write in %d attempts; try a longer --ttl", p.Name, maxAttempts)
}

func (p *process) next() (r report, err error) {
	if err := p.Reports.Decode(&r); err != nil {
		return r, fmt.Errorf("%s has stopped: %w", p.Name, err)
	}
	return r, nil
}
