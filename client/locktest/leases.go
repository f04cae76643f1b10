package locktest

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"example.com/zklock/internal/lock"
)

func (s *store) find(name lock.Name, token lock.Token) (*holder, error) {
	i := slices.IndexFunc(s.holders, func(h *holder) bool { return h.Token == token && slices.Contains(h.names, name) })
	if i < 0 {
		return nil, lock.Errorf(lock.NotHolder, "token %d does not hold %q", token, name)
	}
	return s.holders[i], nil
}

func (s *store) Renew(_ context.Context, req lock.Renewal) (lock.Lease, error) {
	defer s.enter()()
	h, err := s.find(req.Name, req.Token)
	switch {
	case err != nil:
		return lock.Lease{}, err
	case h.Finished:
		return lock.Lease{}, lock.Errorf(lock.NotHolder, "token %d has finished with %q, which is only kept", h.Token, req.Name)
	case h.Revoked:
		refusal := lock.Errorf(lock.NotHolder, "token %d was revoked", h.Token)
		refusal.Revoked = true
		return lock.Lease{}, refusal
	case req.TTL != 0 && req.TTL < h.TTL:
		return lock.Lease{}, lock.Errorf(lock.InvalidRequest, "the lease has a TTL of %v, and cannot be shortened", h.TTL)
	}
	h.TTL = max(h.TTL, req.TTL)
	h.RenewedAt = s.now()
	return lock.Lease{Name: req.Name, Holder: h.Holder}, nil
}

func (s *store) Release(_ context.Context, req lock.Release) (lock.Holder, error) {
	defer s.enter()()
	h, err := s.find(req.Name, req.Token)
	if err != nil {
		return lock.Holder{}, err
	}
	act := lock.Act{At: s.now(), Reason: req.Reason}
	switch {
	case req.Keep == 0 || h.Revoked:
		s.end(h, cmp.Or(req.End, lock.Released), act)
	case !h.Finished:
		s.closeRecord(h, lock.Released, act)
		h.Finished = true
		h.RenewedAt = act.At
		h.TTL = req.Keep
		h.renewedUntil = time.Time{}
		s.notify()
	}
	return h.Holder, nil
}

func (s *store) Revoke(_ context.Context, req lock.Release) (lock.Holder, error) {
	defer s.enter()()
	h, err := s.find(req.Name, req.Token)
	if err != nil {
		return lock.Holder{}, err
	}
	h.Revoked = true
	h.renewedUntil = time.Time{}
	return h.Holder, nil
}

func (s *store) Clear(_ context.Context, req lock.Release) (lock.Holder, error) {
	defer s.enter()()
	block := s.blocks[req.Name]
	if block == nil || block.Token != req.Token {
		return lock.Holder{}, lock.Errorf(lock.NotHolder, "token %d does not block %q", req.Token, req.Name)
	}
	block.Cleared = lock.Act{At: s.now(), Reason: req.Reason}
	maps.DeleteFunc(s.blocks, func(_ lock.Name, other *lock.Hold) bool { return other == block })
	s.notify()
	return lock.Holder{}, nil
}
