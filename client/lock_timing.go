package client

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// minSpare keeps Options.RideOut from asking for more than a renewal a second.
const minSpare = 2 * time.Second

// timing is when a lock needs attention.
type timing struct {
	pace
	dueIn  time.Duration // until its next renewal
	endsIn time.Duration // until its work must stop, unless it is renewed
}

// pace is the rhythm of a lease's renewals.
type pace struct {
	renewAfter time.Duration // from the sending of one that worked to the next
	spacing    time.Duration // the most between two attempts
	patience   time.Duration // how long an attempt stays open
}

// timing ends the lock if it is overdue, and reports whether it lives.
func (l *Lock) timing() (t timing, live bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.endIfOverdue() != nil {
		return timing{}, false
	}
	remaining := l.lease.Remaining()
	t.pace = l.pace()
	t.dueIn = t.renewAfter - (safeTTL(l.lease.TTL()) - remaining)
	t.endsIn = remaining - l.opts.StopMargin
	if l.opts.MaxHold > 0 {
		t.endsIn = min(t.endsIn, l.opts.MaxHold-l.granted.elapsed())
	}
	return t, true
}

// pace needs l.mu.
func (l *Lock) pace() pace {
	ttl := l.lease.TTL()
	workingTime := ttl - l.opts.StopMargin
	spacing := min(l.client.cfg.AttemptTimeout, workingTime/8)
	p := pace{
		// With a wide stop margin, we renew earlier than the service advises, to leave
		// time to fail over.
		renewAfter: max(min(seconds(l.lease.RenewAfterSeconds), workingTime*3/8), ttl/10),
		spacing:    spacing,
		patience:   5 * spacing,
	}
	// At worst an outage begins as a renewal is sent, and ends just after an attempt.
	// The last quarter of the spare time is for the answer to the next attempt.
	spare := safeTTL(ttl) - l.opts.StopMargin - l.opts.RideOut
	if l.opts.RideOut > 0 && spare >= minSpare {
		p.renewAfter = min(p.renewAfter, spare/2)
		p.spacing = min(p.spacing, spare/4)
	}
	return p
}

// endIfOverdue ends the lock's context if MaxHold is over, or no more than the stop margin
// is left of the lease. It returns the context's cause, if any. The caller holds l.mu.
func (l *Lock) endIfOverdue() error {
	switch {
	case l.ctx.Err() != nil:
	case l.opts.MaxHold > 0 && l.granted.elapsed() >= l.opts.MaxHold:
		l.end(fmt.Errorf("%w: %w of %v", ErrLeaseLost, ErrMaxHold, l.opts.MaxHold))
	case l.lease.Remaining() <= l.opts.StopMargin:
		err := fmt.Errorf("%w: it was not renewed in time", ErrLeaseLost)
		if l.failure != nil {
			err = fmt.Errorf("%w: %w", err, l.failure)
		}
		l.end(err)
	}
	return context.Cause(l.ctx)
}

// record applies the result of an attempt to renew, and reports whether it was definite.
// Any failure but ErrNotHolder leaves the lease standing, and is worth another attempt.
func (l *Lock) record(r Renewal) (definite bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case errors.Is(r.Err, ErrRevoked):
		// The cause must not match ErrNotHolder, because the lock is not gone yet.
		l.end(fmt.Errorf("%w: %w", ErrLeaseLost, ErrRevoked))
	case errors.Is(r.Err, ErrNotHolder):
		l.end(fmt.Errorf("%w: %w", ErrLeaseLost, r.Err))
	case r.Err != nil:
		l.failure = r.Err
		return false
	case l.endIfOverdue() != nil:
		// A late renewal does not count.
	case r.TTL < l.lease.TTL():
		// The answer to a lengthening has overtaken this one.
	default:
		l.lease = l.lease.renewed(r)
		l.failure = nil
	}
	return true
}

// noteSilence gives a reason in case the lease runs out. It says less than any error,
// so it replaces none.
func (l *Lock) noteSilence() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.failure == nil {
		l.failure = errNoAnswer
	}
}

// renewed is the lease after a renewal. The answer for many leases has no timestamps, so
// these move on by our own clock.
func (l Lease) renewed(r Renewal) Lease {
	began := l.sent.monotonic.Add(seconds(l.WaitedSeconds))
	l.RenewedAt = l.RenewedAt.Add(r.sent.monotonic.Sub(began))
	l.ExpiresAt = l.RenewedAt.Add(r.TTL)
	l.TTLSeconds = r.TTL.Seconds()
	l.RenewAfterSeconds = r.RenewAfter.Seconds()
	l.WaitedSeconds = 0
	l.Replayed = false
	l.sent = r.sent.withoutJumps()
	return l
}
