package client

import (
	"context"
	"errors"
	"sync"
	"time"

	"example.com/zklock/client/internal/double"
)

// Lock is a held lock whose lease is renewed in the background, until Release
// or until it is lost. It is safe for concurrent use.
//
// With the default options, and counting from the last renewal that worked:
//
//   - At 3s a renewal is sent.
//   - While there is no answer, another goes to the next replica every second.
//     Earlier ones stay open, and the first success counts. An error moves on to the
//     next replica at once, and Retry-After adds no more than that second.
//   - At 7.9s the lock's context ends with [ErrLeaseLost]. Later answers do not count.
//   - At 9.9s the lease's deadline passes.
//
// Renewals are timed back from the deadline, so the first may follow a long wait at
// once. A release, revocation or lengthening by somebody else is noticed at the
// next renewal. Time spent in system suspend is noticed within 250ms of waking.
//
// Locks of one client that fall due together are renewed in one request.
type Lock struct {
	client  *Client
	name    string
	token   int64
	opts    Options // with defaults filled in
	granted instant
	ctx     context.Context
	end     context.CancelCauseFunc // ends ctx, and the context of Do's work

	mu      sync.Mutex
	lease   Lease // The latest grant or renewal that counted. It never changes once ctx has ended.
	failure error // The error of the latest attempt to renew, or nil.

	releasing  sync.Once
	releaseErr error
}

// Acquire takes a lock and keeps renewing it. It returns ErrHeld if others have
// it until opts.Wait has passed, and ErrBlocked if it is blocked then. ctx bounds
// the acquisition alone: the lock is kept until Release, which the caller must call.
func (c *Client) Acquire(ctx context.Context, name string, opts Options) (*Lock, error) {
	return c.acquire(ctx, name, opts, func(error) {})
}

// acquire calls stopWork as the lock's context ends.
func (c *Client) acquire(ctx context.Context, name string, opts Options, stopWork context.CancelCauseFunc) (*Lock, error) {
	opts, err := opts.withDefaults()
	if err != nil {
		return nil, err
	}
	if err := c.checkNesting(ctx, name, opts); err != nil {
		return nil, err
	}
	began := time.Now()
	if err := c.checkKeep(ctx, name, opts); err != nil {
		return nil, err
	}
	opts.Wait = max(0, opts.Wait-time.Since(began).Truncate(time.Second))
	lease, err := c.Grant(double.WithRenewal(ctx, opts.MaxHold), name, opts)
	if err != nil {
		return nil, err
	}
	lease.sent = lease.sent.withoutJumps()
	l := &Lock{client: c, name: lease.Name, token: lease.Token, opts: opts, granted: now().following(c.double), lease: lease}
	lockCtx, cancel := context.WithCancelCause(l.attach(Detach(ctx)))
	l.ctx = lockCtx
	l.end = func(cause error) {
		cancel(cause)
		stopWork(context.Cause(lockCtx))
	}
	c.unreleased.Add(1)
	c.renewer.add(l)
	if c.double != nil {
		c.renewBatch([]*Lock{l}) // A test may have ended the lease on its way here.
	}
	return l, nil
}

// Do runs work under a lock, and releases it after work has returned or
// panicked. The work's context ends with ctx, or with the cause ErrLeaseLost;
// in the first case the lease is still renewed while the work winds down. With
// Options.Or, FromContext(ctx).Name() tells the work which lock it has.
//
// Do returns the work's error, joined with ErrLeaseLost if the lock was not
// safely held throughout, or was revoked. That does not mean that the work
// failed: its writes may all have succeeded, so check the resource before
// repeating them.
//
// The hold ends as Released only if work returned nil before its context ended.
// Otherwise it ends as Failed. With Options.History, the start of the error's text
// is recorded as the reason, for anybody who may read the lock.
//
// A release that cannot reach the service is not an error, because the work is
// done and the lease expires. With Options.BlockOn, that blocks the lock. With
// Options.Keep, Do returns ErrNotKept.
//
// Locks are not re-entrant. Do and Acquire return ErrDeadlock if they are given the work's
// context, and could only wait for this lock. See [Detach].
func (c *Client) Do(ctx context.Context, name string, opts Options, work func(ctx context.Context, token int64) error) (err error) {
	workCtx, stopWork := context.WithCancelCause(ctx)
	defer stopWork(nil)
	l, err := c.acquire(ctx, name, opts, stopWork)
	if err != nil {
		return err
	}
	failure := errNoReturn
	defer func() {
		var ending Ending
		if failure != nil {
			ending = l.failedWith(failure)
		}
		trouble := l.ReleaseWith(context.WithoutCancel(ctx), ending)
		if errors.Is(trouble, ErrLeaseLost) || errors.Is(trouble, ErrNotKept) {
			err = errors.Join(trouble, err)
		}
	}()
	err = work(enclose(l.attach(workCtx), l), l.token)
	failure = err
	if err == nil {
		failure = context.Cause(workCtx) // Work that is told to stop may return nil half way.
	}
	return err
}

var errNoReturn = errors.New("the work panicked, or ended its goroutine")

type lockKey struct{}

func (l *Lock) attach(ctx context.Context) context.Context {
	return context.WithValue(ctx, lockKey{}, l)
}

// FromContext returns the lock behind the context that Do gives its work, or
// behind a Lock's own. Under several locks it is the innermost, and under none nil.
func FromContext(ctx context.Context) *Lock {
	l, _ := ctx.Value(lockKey{}).(*Lock)
	return l
}

// Name is the lock's name. With Options.Or, it is the one that was granted.
func (l *Lock) Name() string { return l.name }

// Token is the fencing token.
func (l *Lock) Token() int64 { return l.token }

// Previous is the name's last recorded hold. It is nil if there is none, and for a
// lock that is shared or was taken without Options.History.
func (l *Lock) Previous() *Hold { return l.Lease().Previous }

// Slot is a number from 0 that no other live holder of the semaphore has. It is
// -1 for a lock that was taken without MaxHolders.
func (l *Lock) Slot() int {
	if slot := l.Lease().Slot; slot != nil {
		return *slot
	}
	return -1
}

// Lengthen raises the lease's TTL, and does nothing if it is that long already.
// The deadline and the pace of renewals follow, and the stop margin stays.
func (l *Lock) Lengthen(ctx context.Context, ttl time.Duration) error {
	if err := l.Err(); err != nil || ttl <= l.Lease().TTL() {
		return err
	}
	lease, err := l.client.Lengthen(ctx, l.name, l.token, ttl)
	if err != nil && !errors.Is(err, ErrNotHolder) {
		return err
	}
	l.record(renewalOf(lease, err))
	return l.Err()
}

// Context ends when work under the lock must stop. Its context.Cause matches
// ErrLeaseLost or ErrReleased.
func (l *Lock) Context() context.Context { return l.ctx }

// Lease is the latest grant or renewal that counted.
func (l *Lock) Lease() Lease {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.lease
}

// Err is nil while work may go on, and then the cause of the lock's context.
// It reads the clock, so it is right even just after the process was paused.
func (l *Lock) Err() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.endIfOverdue()
}
