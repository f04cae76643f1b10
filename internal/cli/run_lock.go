package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"example.com/zklock/client"
)

// heldLock is the lock of a zklock run, with the ways to end it.
type heldLock struct {
	service *client.Client
	lock    *client.Lock
	granted time.Time
	notices *notices
}

// reportPrevious speaks up if the last holder had no chance to say how its work went.
func (h *heldLock) reportPrevious() {
	if p := h.lock.Previous(); p != nil && (p.End == client.Expired || p.End == client.Forced) {
		h.notices.say("warning: before this run of %q, %s", h.lock.Lease().Name, joinNotes(describeHold(*p), describeClearing(*p)))
		h.notices.flush() // The command's output follows.
	}
}

// keep releases after a success, and so leaves the lock taken for the rest of --keep.
func (h *heldLock) keep(ctx context.Context) error {
	err := h.lock.ReleaseWith(context.WithoutCancel(ctx), client.Ending{End: client.Released})
	if err == nil {
		return nil
	}
	if errors.Is(err, client.ErrUnavailable) {
		h.warnOfExpiry(err)
	}
	return &exitError{exitLeaseLost, fmt.Errorf("the command succeeded, but --keep failed, so it may be run again: %s", printable(err.Error()))}
}

// stay waits while the lease is renewed, unless a signal or the loss of the lease cuts that short.
func (h *heldLock) stay(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-h.lock.Context().Done():
	case <-ctx.Done():
	}
}

// release returns an error only if the lease was lost. Any other failure must not
// hide the command's status.
func (h *heldLock) release(ctx context.Context, ending client.Ending) error {
	err := h.lock.ReleaseWith(context.WithoutCancel(ctx), ending)
	if err == nil || errors.Is(err, client.ErrLeaseLost) {
		return err
	}
	h.warnOfExpiry(err)
	return nil
}

func (h *heldLock) warnOfExpiry(cause error) {
	lease, result := h.lock.Lease(), ""
	if lease.BlockOn != "" {
		result = ", which will block it"
	}
	h.notices.say("warning: %q was not released, and is left to expire%s: %v", lease.Name, result, cause)
}

// abandon is release for a command that never started. The history must not show that
// as a success, but there is nothing to repair, so abandon clears the block that it leaves.
func (h *heldLock) abandon(ctx context.Context, cause error) error {
	const reason = "the command was not started"
	ending := client.Ending{End: client.Failed, Reason: reason}
	if exit, ok := errors.AsType[*exitError](cause); !ok || exit.err != nil {
		ending.Reason += ": " + cause.Error()
	}
	lost := h.release(ctx, ending)
	if lease := h.lock.Lease(); lease.BlockOn != "" {
		err := h.service.Clear(context.WithoutCancel(ctx), lease.Name, lease.Token, reason)
		if err != nil && !errors.Is(err, client.ErrNotHolder) {
			h.notices.say("warning: %q may be left blocked, although nothing ran: %v", lease.Name, err)
		}
	}
	return lost
}
