package client

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"
)

// batch renews some locks together, until each has had a definite answer or has ended.
//
// If an attempt has no answer within the spacing, another starts on the next replica.
// The earlier one stays open, so that a service that is merely slow renews too.
// Because its attempts overlap, a batch cannot use a retrier.
type batch struct {
	client  *Client
	pending map[*Lock]pace
	ended   chan *Lock
	results chan attemptResult

	started int       // attempts
	replica int32     // of the latest attempt
	sent    time.Time // when that was sent, or zero once it has been answered
	next    time.Time // when another starts
}

type attemptResult struct {
	number   int
	replica  int32
	locks    []*Lock
	renewals []Renewal // one for each lock
}

// renewBatch gives each lock back to the renewer as soon as it is renewed.
func (c *Client) renewBatch(locks []*Lock) {
	b := &batch{
		client: c, pending: map[*Lock]pace{}, ended: make(chan *Lock, len(locks)), results: make(chan attemptResult),
		replica: c.current.Load(),
	}
	for _, l := range locks {
		if t, live := l.timing(); live {
			b.pending[l] = t.pace
			defer context.AfterFunc(l.ctx, func() { b.ended <- l })()
		}
	}
	ctx, hangUp := context.WithCancel(context.Background())
	var attempts sync.WaitGroup
	defer attempts.Wait()
	defer hangUp()

	for len(b.pending) > 0 {
		if !time.Now().Before(b.next) {
			attempts.Go(b.nextAttempt(ctx))
		}
		select {
		case <-time.After(time.Until(b.next)):
		case l := <-b.ended:
			delete(b.pending, l)
		case result := <-b.results:
			b.apply(result)
		}
	}
}

// nextAttempt gives up on the latest attempt, and returns the function that makes another.
func (b *batch) nextAttempt(ctx context.Context) func() {
	c := b.client
	if b.started > 0 {
		c.failOver(b.replica)
		b.replica = c.nextReplica(b.replica)
	}
	if !b.sent.IsZero() {
		c.redial(b.sent)
		for l := range b.pending {
			l.noteSilence()
		}
	}
	spacing := c.cfg.AttemptTimeout
	var patience time.Duration
	for _, p := range b.pending {
		spacing = min(spacing, p.spacing)
		patience = max(patience, p.patience)
	}
	b.started++
	b.sent = time.Now()
	b.next = b.sent.Add(spacing)

	result := attemptResult{number: b.started, replica: b.replica, locks: slices.Collect(maps.Keys(b.pending))}
	return func() {
		result.renewals = c.renewOnce(ctx, result.replica, result.locks, patience)
		select {
		case b.results <- result:
		case <-ctx.Done():
		}
	}
}

func (b *batch) apply(result attemptResult) {
	c := b.client
	var failure error
	for i, l := range result.locks {
		if _, pending := b.pending[l]; !pending {
			continue
		}
		renewal := result.renewals[i]
		if !l.record(renewal) {
			failure = renewal.Err
			continue
		}
		delete(b.pending, l)
		c.renewer.add(l)
		if renewal.Err == nil {
			c.current.Store(result.replica)
		}
	}
	if failure == nil || result.number != b.started {
		return
	}
	if !errors.Is(failure, errNoAnswer) {
		b.sent = time.Time{}
	}
	b.next = time.Now().Add(min(time.Until(b.next), c.pauseAfter(b.started, failure)))
}

// pauseAfter is the pause after a failed renewal. There is none until every replica
// has been tried.
func (c *Client) pauseAfter(attempts int, err error) time.Duration {
	if attempts%len(c.cfg.URLs) != 0 {
		return 0
	}
	pause := backoff(attempts / len(c.cfg.URLs))
	if refusal, ok := errors.AsType[*Error](err); ok {
		pause += refusal.RetryAfter
	}
	return pause
}

// renewOnce makes one request, and returns a Renewal for each lock.
func (c *Client) renewOnce(ctx context.Context, replica int32, locks []*Lock, timeout time.Duration) []Renewal {
	if len(locks) == 1 {
		req, _ := renewal(locks[0].name, locks[0].token) // The grant has shown that the name is valid.
		return []Renewal{renewalOf(c.fetchLease(ctx, replica, req, timeout))}
	}
	leases := make([]LeaseID, len(locks))
	for i, l := range locks {
		leases[i] = LeaseID{Name: l.name, Token: l.token}
	}
	renewals, err := c.fetchRenewals(ctx, replica, leases, timeout)
	if err != nil {
		return slices.Repeat([]Renewal{{Err: err}}, len(locks))
	}
	return renewals
}

func renewalOf(lease Lease, err error) Renewal {
	return Renewal{Err: err, TTL: lease.TTL(), RenewAfter: seconds(lease.RenewAfterSeconds), sent: lease.sent}
}

// refresh renews every lock now, so that a change in the double has its effect at once.
func (c *Client) refresh() {
	for locks := range slices.Chunk(c.renewer.all(), MaxRenewals) {
		c.renewBatch(locks)
	}
}
