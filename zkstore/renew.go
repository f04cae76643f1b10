package zkstore

import (
	"context"
	"errors"
	"fmt"

	"example.com/zklock/internal/lock"
	"example.com/zklock/zkstore/internal/session"
	"example.com/zklock/zkstore/internal/wire"
)

// Renew restarts the lease of the holder that has the token.
func (s *Store) Renew(ctx context.Context, req lock.Renewal) (lock.Lease, error) {
	if err := s.admit(ctx, &s.upkeep, false); err != nil {
		return lock.Lease{}, err
	}
	defer s.upkeep.leave()
	// Attaching extends a session, so every check comes before it.
	h, _, err := s.findHolder(ctx, req.Name, req.Token)
	if err != nil {
		return lock.Lease{}, err
	}
	if err := req.Check(h.Holder); err != nil {
		return lock.Lease{}, err
	}
	if req.TTL != 0 && req.TTL != h.TTL {
		return lock.Lease{}, lock.Errorf(lock.InvalidRequest,
			"ttl_seconds is fixed at the grant, at %g; leave it out, or release and acquire anew", h.TTL.Seconds())
	}
	lease, err := s.restart(ctx, req.Name, h)
	if errors.Is(err, wire.ErrNoNode) {
		return lock.Lease{}, notHolder(req.Name, req.Token)
	}
	return lease, err
}

// restart touches a holder's session and writes its node. It returns
// wire.ErrNoNode only if the holder is certainly gone.
func (s *Store) restart(ctx context.Context, name lock.Name, h holding) (_ lock.Lease, err error) {
	var lease *session.Session
	if entry := s.keeper.checkOut(h.Token); entry != nil {
		lease = entry.session
		defer func() { s.keeper.checkIn(entry, errors.Is(err, wire.ErrNoNode)) }()
	} else {
		lease = s.leases.Resume(h.creds)
		defer lease.Detach()
	}
	for attempt := 0; ; attempt++ {
		commit, err := lease.Write(ctx, func(session.Credentials) []wire.Op {
			return []wire.Op{wire.SetData(h.path(), h.data)}
		})
		switch {
		case err == nil:
			h.RenewedAt = commit.Results[0].Stat.Mtime
			return lock.Lease{Name: name, Holder: h.Holder}, nil
		case errors.Is(err, session.ErrRefused):
			if err := s.stillThere(ctx, h); err != nil {
				return lock.Lease{}, err
			}
		case !errors.Is(err, wire.ErrLost): // renewals that race disconnect each other
			return lock.Lease{}, err
		}
		if stop := pause(ctx, attempt); stop != nil {
			return lock.Lease{}, fmt.Errorf("%s: %w", err.Error(), stop)
		}
	}
}

// stillThere asks a quorum whether a holder exists.
func (s *Store) stillThere(ctx context.Context, h holding) error {
	if err := s.barrier(ctx); err != nil {
		return err
	}
	_, _, err := s.conn.Get(ctx, h.path())
	return err
}
