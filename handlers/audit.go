package handlers

import (
	"strings"

	"github.com/rs/zerolog"

	"example.com/zklock/internal/lock"
)

const maxForwardedBytes = 256

func (a *api) auditGrant(c *call, lease lock.Lease) {
	a.beginAudit(c, "grant", lease.Name).
		Str("mode", string(lease.Mode)).
		Str("owner", lease.Owner).
		Bool("replayed", lease.Replayed).
		Msg("audit")
}

func (a *api) auditRelease(c *call, name lock.Name, h lock.Holder) {
	a.beginAudit(c, "release", name).
		Str("mode", string(h.Mode)).
		Str("owner", h.Owner).
		Str("holder_principal", h.Principal).
		Bool("forced", h.Principal != c.access.Principal).
		Msg("audit")
}

// auditFailedRelease leaves a trace of an admin's release whose outcome is
// unknown, since it may have ended somebody else's lease.
func (a *api) auditFailedRelease(c *call, req lock.Release, err error) {
	if req.Admin && lock.AsError(err).Code == lock.Unavailable {
		a.beginAudit(c, "release_unconfirmed", req.Name).Msg("audit")
	}
}

func (a *api) beginAudit(c *call, event string, name lock.Name) *zerolog.Event {
	line := a.audit.Info().
		Str("event", event).
		Str("name", string(name)).
		Int64("token", int64(c.token)).
		Str("principal", c.access.Principal).
		Str("remote", c.r.RemoteAddr).
		Str("request_id", c.id)
	if hops := strings.Join(c.r.Header["X-Forwarded-For"], ", "); hops != "" {
		// Proxies append, so the end is the part that the caller cannot forge.
		line.Str("forwarded_for", hops[max(0, len(hops)-maxForwardedBytes):])
	}
	return line
}
