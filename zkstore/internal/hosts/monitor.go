package hosts

import (
	"context"
	"errors"
	"strings"
	"time"
)

const monitorInterval = 2 * time.Second

var errNotServing = errors.New("it has no quorum, or no room for another connection")

// Monitor asks each server how it is until ctx ends, so that Usable stays true to
// life on a replica that has no reason to dial.
func (s *Set) Monitor(ctx context.Context) {
	for _, host := range s.hosts {
		go func() {
			for {
				select {
				case <-ctx.Done():
					return
				case <-time.After(monitorInterval):
					host.check()
				}
			}
		}()
	}
}

// check takes no server out of use. That is left to Failed and Stalled, which can
// tell a paused leader from a dead one.
func (h *Host) check() {
	h.usable(false) // this probes a suspect, which nobody else may ever try again
	report, err := h.srvr(Patience)
	if err == nil && (!strings.Contains(report, "Mode: ") || strings.Contains(report, "Mode: read-only")) {
		err = errNotServing
	}
	switch wasDown := h.down.Swap(err != nil); {
	case err != nil && !wasDown:
		h.log.Warn().Err(err).Msg("ZooKeeper server fails its health check")
	case err == nil && wasDown:
		h.log.Info().Msg("ZooKeeper server passes its health check again")
	}
}

// Usable reports whether h is in use, and passed its latest health check.
func (h *Host) Usable() bool { return h.Trusted() && !h.down.Load() }
