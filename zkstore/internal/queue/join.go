package queue

import (
	"context"
	"slices"
	"time"

	"example.com/zklock/internal/lock"
	"example.com/zklock/zkstore/internal/commit"
	"example.com/zklock/zkstore/internal/flow/retry"
	"example.com/zklock/zkstore/internal/layout"
	"example.com/zklock/zkstore/internal/mainconn"
	"example.com/zklock/zkstore/internal/zk/wire"
)

// Join puts a request in the queue of each listed lock. The listings only have to be
// good guesses. The caller must end with Leave, Keep, or the Report of a grant.
// bytes is the heap that the request has reserved.
func (q *Queues) Join(req lock.Request, listings []*layout.Listing, bytes int64) (*Place, error) {
	record := layout.Record{Owner: req.Owner, Principal: req.Principal, AtMillis: time.Now().UnixMilli(), Bytes: int32(bytes)}
	p := &Place{
		queues: q, terms: layout.TermsOf(req), ttl: req.TTL, until: req.Arrived.Add(req.Wait), data: record.Encode(),
		bytes: record.Bytes, needsOne: len(req.Or) > 0, user: req.User(), blocked: make(chan struct{}, 1), failed: make(chan error, 1),
	}
	node := layout.NewNode(layout.Waiter, p.terms, 0)
	p.unblocked.Store(int32(len(listings)))
	pathBytes := 0
	var turns chan *Turn
	for _, listing := range listings {
		if turns == nil || !p.needsOne {
			turns = make(chan *Turn, 1)
		}
		sawAttempts := layout.IndexOfAttempt(p.terms, listing.Waiters) >= 0
		p.waiters = append(p.waiters, &waiter{place: p, dir: listing.Dir, node: node, sawAttempts: sawAttempts, turns: turns})
		pathBytes += layout.OwnedBytes(listing.Dir.Waiter(node.Name))
	}
	var err error
	if p.reservation, err = q.Sessions.reserve(req.KeepPlace, pathBytes); err != nil {
		return nil, err
	}
	p.expiry = p.reservation.session.Expiry()

	ctx, cancel := q.step() // a caller that hangs up must not leave a node that nobody knows of
	defer cancel()
	var since int64
	if earlier := EarlierPlace(p.terms, listings); earlier != nil {
		since, err = p.takeOver(ctx, earlier)
	} else {
		since, err = p.drawTickets(ctx, listings)
	}
	switch {
	case err == nil:
		q.enter(p.waiters, since)
		return p, nil
	case p.attempt != "":
		go p.remove(nil) // the nodes may be this attempt's all the same
	default:
		q.Sessions.free(p.reservation)
	}
	return nil, err
}

// EarlierPlace returns the nodes of an attempt of the same request that waits for
// all of the locks, or nil. Taking over only some could make the queues disagree.
func EarlierPlace(me lock.Terms, listings []*layout.Listing) (nodes []layout.Node) {
	for _, listing := range listings {
		i := layout.IndexOfTerms(me, listing.Waiters)
		if i < 0 || len(nodes) > 0 && listing.Waiters[i].Nonce != nodes[0].Nonce {
			return nil
		}
		nodes = append(nodes, listing.Waiters[i])
	}
	return nodes
}

// takeOver moves an earlier attempt's nodes to the place's session. They keep their
// names, so that every replica's view of the queue stays true. It returns the zxid from
// which a listing shows that.
func (p *Place) takeOver(ctx context.Context, earlier []layout.Node) (int64, error) {
	p.attempt = p.waiters[0].node.Nonce
	for i, w := range p.waiters {
		w.node = earlier[i]
	}
	for attempt := 0; ; attempt++ {
		found, err := p.queues.Conn.Read(ctx, p.reads()...)
		if err != nil || slices.ContainsFunc(found, func(a wire.Answer) bool { return a.Err != nil }) {
			return 0, ErrLookAgain
		}
		if p.owns(found[0]) {
			return mainconn.Now, nil // the reply was lost
		}
		var txn commit.Txn
		for i, w := range p.waiters {
			txn.Add(w.path(), p.takeOverSteps(w.path(), found[i])...)
		}
		switch outcome := p.reservation.session.Submit(txn).Wait(ctx); {
		case outcome.Err == nil || commit.Final(outcome.Err):
			return outcome.Zxid, outcome.Err
		case outcome.Refused(wire.ErrNoNode) || retry.Pause(ctx, attempt) != nil:
			return 0, ErrLookAgain
		case outcome.Status == commit.Rejected && attempt == 0: // it has changed nothing that a read could miss
		case p.queues.Conn.Barrier(ctx) != nil:
			return 0, ErrLookAgain
		}
	}
}

// takeOverSteps makes the node again, with a version that is neither 0 nor what it was.
// So the attempt that had it can no longer delete it as it leaves.
func (p *Place) takeOverSteps(path string, found wire.Answer) []wire.Op {
	record, err := layout.DecodeRecord(path, found.Data)
	if err != nil {
		record = layout.Record{AtMillis: time.Now().UnixMilli()}
	}
	record.Attempt = p.attempt
	record.Bytes = max(record.Bytes, p.bytes)
	data := record.Encode()
	steps := []wire.Op{wire.Delete(path, found.Stat.Version), wire.Create(path, nil, wire.Ephemeral), wire.SetData(path, data, wire.AnyVersion)}
	if found.Stat.Version == 1 {
		steps = append(steps, wire.SetData(path, data, wire.AnyVersion))
	}
	return steps
}

func (p *Place) reads() []wire.Read {
	reads := make([]wire.Read, len(p.waiters))
	for i, w := range p.waiters {
		reads[i].Path = w.path()
	}
	return reads
}

// owns reports whether this is the latest attempt to have taken a node over.
func (p *Place) owns(found wire.Answer) bool {
	record, _ := layout.DecodeRecord("", found.Data) // a missing node has no attempt
	return record.Attempt == p.attempt
}
