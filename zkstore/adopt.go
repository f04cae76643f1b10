package zkstore

import (
	"context"
	"errors"
	"slices"
	"sync"

	"example.com/zklock/internal/lock"
	"example.com/zklock/zkstore/internal/commit"
	"example.com/zklock/zkstore/internal/history"
	"example.com/zklock/zkstore/internal/layout"
	"example.com/zklock/zkstore/internal/zk/wire"
)

var errMissed = errors.New("the holder's node has gone")

// adopt answers with a grant that exists, and renews it so that its lease starts now.
//
// The first time that the holder's node has gone, it looks again. That shows what to do next,
// where the search for a lease that has ended takes three round trips more, or worse. After
// that it does search, since only a search catches a holder who renews without pause.
func (a *acquisition) adopt(ctx context.Context, listing *layout.Listing, n layout.Node) (_ step, err error) {
	if a.needsOne {
		a.wanted = []layout.Dir{listing.Dir}
	}
	var behind []wire.Answer
	if a.req.History {
		if behind, err = a.conn.Read(ctx, history.ReadsBehind(a.wanted, a.req.Mode)...); err != nil {
			return done, err
		}
	}
	token := n.Token
	if token == 0 || !a.missedHolder {
		token, err = a.holders.TokenOf(ctx, listing, n)
	}
	if errors.Is(err, wire.ErrNoNode) {
		a.missedHolder = true
		return look, err
	}
	if err != nil {
		return done, err
	}
	own := slices.Contains(a.untold, n.Nonce)
	if own {
		if err := a.floor.Check(a.markBeforeGrant, int64(token)); err != nil {
			return done, err
		}
	}
	// This is read before the renewal, which cannot be taken back. It may take a while, so
	// the nodes are found first, while what TokenOf has read is fresh.
	readPrevious := sync.OnceValues(func() (*lock.Hold, error) { return a.previous(ctx, token, behind) })
	var previous *lock.Hold
	err = a.changeLease(ctx, listing.Dir, token, func(nodes leaseNodes) (_ commit.Outcome, err error) {
		if previous, err = readPrevious(); err != nil {
			return commit.Outcome{}, err
		}
		return a.renewAdopted(ctx, nodes)
	})
	refusal, isRefusal := errors.AsType[*lock.Error](err)
	if errors.Is(err, errMissed) || isRefusal && refusal.Code == lock.NotHolder && !refusal.Revoked {
		return look, nil
	}
	a.lease.Replayed = !own
	a.lease.Previous = previous
	return done, err
}

// renewAdopted is one attempt at adopt's write.
func (a *acquisition) renewAdopted(ctx context.Context, nodes leaseNodes) (commit.Outcome, error) {
	if parameter := nodes[0].FirstClaim().Differs(a.req.Claim); parameter != "" {
		return commit.Outcome{}, lock.Errorf(lock.IdempotencyMismatch,
			"this Idempotency-Key was first sent with another %s; repeat that request exactly, or use a fresh key", parameter)
	}
	renewed, outcome, err := a.extendLease(ctx, nodes, 0)
	if outcome.Refused(wire.ErrNoNode) && !a.missedHolder {
		a.missedHolder = true
		a.latest = outcome
		for _, h := range nodes {
			a.holders.Missed(h)
		}
		return outcome, errMissed
	}
	a.setLease(renewed, outcome.Lease)
	return outcome, err
}
