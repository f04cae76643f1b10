package zkstore

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"example.com/zklock/internal/lock"
	"example.com/zklock/zkstore/internal/commit"
	"example.com/zklock/zkstore/internal/layout"
	"example.com/zklock/zkstore/internal/lease"
	"example.com/zklock/zkstore/internal/zk/wire"
)

// Renew restarts the lease of the holder that has the token, and may lengthen it.
func (s *Store) Renew(ctx context.Context, req lock.Renewal) (lock.Lease, error) {
	return serve(ctx, s, s.limits.renewsAndReleases, func() (lock.Lease, error) {
		var renewed lock.Holder
		err := s.changeLease(ctx, s.tree.Dir(req.Name), req.Token, func(nodes leaseNodes) (outcome commit.Outcome, err error) {
			if err = req.Check(nodes[0].Holder); err == nil {
				renewed, outcome, err = s.extendLease(ctx, nodes, req.TTL)
			}
			return outcome, err
		})
		return lock.Lease{Name: req.Name, Holder: renewed}, err
	})
}

// extendLease is one attempt to restart a lease. A ttl of 0 keeps the present one.
func (s *Store) extendLease(ctx context.Context, nodes leaseNodes, ttl time.Duration) (renewed lock.Holder, outcome commit.Outcome, err error) {
	if err := checkRenewal(nodes, ttl); err != nil {
		return renewed, outcome, err
	}
	h := nodes[0].Holding
	if h.Node.Kind == layout.Format1Holder {
		renewed, outcome = s.extendInPlace(ctx, h)
	} else {
		renewed, outcome = s.replaceNodes(ctx, nodes, cmp.Or(ttl, h.TTL))
	}
	if clamped, ok := errors.AsType[*lease.ClampedError](outcome.Err); ok && ttl > h.TTL {
		err = s.leases.Refuse(ctx, clamped, "ttl_seconds")
	}
	return renewed, outcome, err
}

func checkRenewal(nodes leaseNodes, ttl time.Duration) error {
	switch h := nodes[0]; {
	case h.Finished:
		return lock.Errorf(lock.NotHolder, "token %d has finished with %q, which is only kept; acquire it anew once it is free", h.Token, h.Dir.Name())
	case h.Revoked:
		return refuseRevoked(h.Holding)
	case !nodes.whole():
		return refuseToken(h.Dir, h.Token)
	case ttl != 0 && ttl < h.TTL:
		// A delayed duplicate could otherwise cut a longer lease short.
		return lock.Errorf(lock.InvalidRequest,
			"ttl_seconds is below the lease's %g, and a lease cannot be shortened; leave it out and keep renewing", h.TTL.Seconds())
	case ttl > h.TTL:
		return refuseIfFormat1(h.Holding, "a longer ttl_seconds")
	}
	return nil
}

// replaceNodes replaces a lease's nodes with ones on a newer session.
//
// The new lease starts now, which is after the old node was seen. Counting from the
// request's arrival would let a delayed duplicate move it back to an older session.
func (s *Store) replaceNodes(ctx context.Context, nodes leaseNodes, ttl time.Duration) (lock.Holder, commit.Outcome) {
	first := nodes[0]
	record, data := first.Record, first.Data
	if ttl != first.TTL {
		record.FirstTTLMillis = first.FirstClaim().TTL.Milliseconds()
		data = record.Encode()
	}
	txn := commit.Txn{Lease: commit.Lease{TTL: ttl}}
	next := make([]layout.Node, len(nodes))
	for i, h := range nodes {
		next[i] = h.Node.Renewed(h.Token, ttl)
		txn.Steps = append(txn.Steps, layout.Create(h.Dir.Child(next[i].Name), record.NodeData(data), wire.Ephemeral)...)
		txn.Add(h.Path(), wire.Delete(h.Path(), h.Stat.Version))
	}
	check := first.PauseCheck()
	txn.Steps = slices.Concat(txn.Steps, record.DeleteApart(first.Dir), record.CreateApart(first.Dir, data), check)
	outcome := s.leases.Submit(txn).Wait(ctx)
	if check != nil && outcome.Refused(wire.ErrNodeExists) {
		s.holders.Pause(ctx, first)
		nodes[0].NeedsNoPause = true
		return s.replaceNodes(ctx, nodes, ttl)
	}
	if outcome.Status != commit.Applied {
		return lock.Holder{}, outcome
	}
	var renewed lock.Holder
	for i, h := range nodes {
		s.expirer.Forget(h.Dir, h.Node)
		h.Holding = record.Holding(h.Dir, next[i], data, wire.Stat{Ctime: time.Now()})
		s.remember(h)
		renewed = h.Holder
	}
	return renewed, outcome
}
