package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"time"

	"example.com/zklock/client"
)

// keepCheckTimeout bounds the delay that checkKeep adds to a command's start.
const keepCheckTimeout = 10 * time.Second

// heldLock is the lock of a zklock run, with the ways to end it.
type heldLock struct {
	lock    *client.Lock
	granted time.Time
	notices *notices
}

// checkBeforeStart returns the reason, if there is one, not to start the command now
// that the lock is held.
func (h *heldLock) checkBeforeStart(ctx context.Context, service *client.Client, keep time.Duration) error {
	keepErr := checkKeep(ctx, service, h.lock.Lease(), keep)
	// The check takes time, in which a signal may have come or the lease been lost.
	if err := cmp.Or(ctx.Err(), h.lock.Err()); err != nil {
		return explain(err)
	}
	return keepErr
}

// checkKeep finds out, before the command runs, whether the service lengthens a
// lease as far as --keep needs. It tries on a lock of its own, because a lease
// cannot be shortened again, and a crash would leave the real one held for a job
// that never ran. Only a refusal is an error; heldLock.keep copes with the rest.
func checkKeep(ctx context.Context, service *client.Client, held client.Lease, keep time.Duration) error {
	if keep <= held.TTL() {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), keepCheckTimeout)
	defer cancel()
	name := held.Name + ".keep-check-" + rand.Text()[:8] // It is within the same prefixes of an API key.
	trial, err := service.Grant(ctx, name, client.Options{TTL: held.TTL(), Owner: held.Owner})
	if err == nil {
		_, err = service.Lengthen(ctx, name, trial.Token, wholeSeconds(keep))
		_ = service.Release(ctx, name, trial.Token) // Failing this, it expires, and is in nobody's way.
		if errors.Is(err, client.ErrInvalid) {
			return usageError("the command was not run, because the service cannot lengthen a lease to the --keep of %v (--min-hold needs no long lease): %s",
				keep, printable(err.Error()))
		}
	}
	return nil
}

// wholeSeconds rounds up.
func wholeSeconds(d time.Duration) time.Duration { return (d + time.Second - 1).Truncate(time.Second) }

// keep has the lock held until period after the grant. It reports true once the
// lease lasts that long by itself. Where it cannot be made to, because less than
// a TTL is left or the service refuses, keep stays for the rest of the period.
func (h *heldLock) keep(ctx context.Context, period time.Duration) (leftHeld bool) {
	for warned := false; ; {
		rest, ttl := period-time.Since(h.granted), h.lock.Lease().TTL()
		if rest > ttl {
			err := h.lock.Lengthen(h.lock.Context(), wholeSeconds(rest))
			if err == nil {
				return true
			}
			if !warned && h.lock.Err() == nil {
				warned = true
				h.notices.say("warning: staying to renew the lease, which could not be lengthened for --keep: %v", err)
			}
		}
		if rest <= 0 || !h.stay(ctx, min(period-time.Since(h.granted), ttl)) {
			return false
		}
	}
}

// stay waits while the lease is renewed. It reports false if a signal or the
// loss of the lease cut that short.
func (h *heldLock) stay(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-h.lock.Context().Done():
	case <-ctx.Done():
	}
	return false
}

// release returns an error only if the lease was lost. Any other failure costs
// others one TTL, and must not hide the command's status.
func (h *heldLock) release(ctx context.Context) error {
	err := h.lock.Release(context.WithoutCancel(ctx))
	if err == nil || errors.Is(err, client.ErrLeaseLost) {
		return err
	}
	h.notices.say("warning: %q was not released, and is left to expire: %v", h.lock.Lease().Name, err)
	return nil
}
