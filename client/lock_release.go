package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
)

// maxReasonBytes is the longest reason that the service takes.
const maxReasonBytes = 255

// Release stops renewing and frees the lock. Call it after the work has
// stopped, also when the lease is lost. It returns ErrLeaseLost if the work was
// told to stop, or the lock was not safely held until now. Further calls return
// what the first did.
//
// The hold ends as Released, or as Failed if the work was told to stop. After work
// that failed, call [Lock.Fail] instead.
func (l *Lock) Release(ctx context.Context) error { return l.ReleaseWith(ctx, Ending{}) }

// Fail is Release for work that failed. With Options.History, the start of the cause's
// text is recorded as the reason. The cause may be nil.
func (l *Lock) Fail(ctx context.Context, cause error) error {
	return l.ReleaseWith(ctx, l.failedWith(cause))
}

// ReleaseWith is Release that says how the hold ended. An End that is given stands even
// if the lease was lost, so give Released only for work that is known to be complete.
// A reason that is too long is cut.
//
// Without a Keep of its own, a hold that ends as Released is kept for the rest of
// Options.Keep. If keeping fails, the error matches ErrNotKept. If the service refuses
// it, the error also matches ErrInvalid, and the lock is freed.
func (l *Lock) ReleaseWith(ctx context.Context, ending Ending) error {
	l.releasing.Do(func() { l.releaseErr = l.release(ctx, ending) })
	return l.releaseErr
}

// failedWith sends an error's text to the service only for a hold that is recorded.
func (l *Lock) failedWith(cause error) Ending {
	if cause == nil || !l.opts.History && l.opts.BlockOn == "" {
		return Ending{End: Failed}
	}
	return Ending{End: Failed, Reason: fmt.Sprint(cause)} // Sprint survives a nil pointer.
}

func (l *Lock) release(ctx context.Context, ending Ending) error {
	defer l.client.unreleased.Add(-1)
	lost := l.Err()
	l.end(ErrReleased)
	l.client.renewer.remove(l)
	if lost != nil {
		if ending.End == "" {
			ending = l.failedWith(lost)
		}
		l.releaseLost(ctx, lost, ending)
		return lost
	}
	err := l.send(ctx, ending)
	if errors.Is(err, ErrNotHolder) {
		// A lease that ran out during the release still covered the work.
		if l.Lease().Remaining() <= 0 && !errors.Is(err, ErrNotKept) {
			return nil
		}
		return fmt.Errorf("%w: %w", ErrLeaseLost, err)
	}
	return err
}

// releaseLost gives up what may be left of a lost lease. If that fails, it expires.
func (l *Lock) releaseLost(ctx context.Context, lost error, ending Ending) {
	switch {
	case errors.Is(lost, ErrRevoked), errors.Is(lost, ErrMaxHold):
		// Much of the lease may be left, so this is worth the usual retries.
		_ = l.send(context.WithoutCancel(ctx), ending)
	case !errors.Is(lost, ErrNotHolder):
		ctx, cancel := l.client.cleanUpContext(ctx)
		defer cancel()
		_ = l.send(ctx, ending)
	}
}

// send does not let a bad reason or Keep turn the release into an expiry.
func (l *Lock) send(ctx context.Context, ending Ending) error {
	ending.Reason = fitReason(ending.Reason)
	keepsRest := ending.Keep == 0 && cmp.Or(ending.End, Released) == Released
	if keepsRest {
		ending.Keep = l.keepLeft()
	}
	err := l.client.ReleaseWith(ctx, l.name, l.token, ending)
	if err == nil || ending.Keep == 0 {
		return err
	}
	if errors.Is(err, ErrInvalid) {
		freeErr := l.client.ReleaseWith(ctx, l.name, l.token, Ending{End: ending.End, Reason: ending.Reason})
		if keepsRest && ending.Keep < l.opts.TTL {
			return freeErr // What was left is shorter than ZooKeeper's shortest session.
		}
		err = errors.Join(err, freeErr)
	}
	return fmt.Errorf("%w: %w", ErrNotKept, err)
}

func fitReason(reason string) string {
	reason = strings.ToValidUTF8(reason, "\uFFFD")
	return strings.ToValidUTF8(reason[:min(len(reason), maxReasonBytes)], "")
}
