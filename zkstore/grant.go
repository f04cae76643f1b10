package zkstore

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"time"

	"example.com/zklock/internal/lock"
	"example.com/zklock/zkstore/internal/commit"
	"example.com/zklock/zkstore/internal/history"
	"example.com/zklock/zkstore/internal/holders"
	"example.com/zklock/zkstore/internal/layout"
	"example.com/zklock/zkstore/internal/lease"
	"example.com/zklock/zkstore/internal/queue"
	"example.com/zklock/zkstore/internal/zk/wire"
)

// noStat stands for that of a node which is yet to be made.
var noStat wire.Stat

func (a *acquisition) newRecord(holder layout.Node) layout.Record {
	record := layout.Record{
		Owner: a.req.Owner, Metadata: a.req.Metadata, Principal: a.req.Principal, Names: a.req.Names, AtMillis: time.Now().UnixMilli(),
		History: a.req.History, BlockOn: a.req.BlockOn,
	}
	record.SetApart(a.req, holder.Nonce)
	return record
}

// grant creates the holder in each of the turn's locks, in one transaction with the steps that
// make that safe. If the acquisition is then over, it has its lease or else the error.
func (a *acquisition) grant(ctx context.Context, turn *queue.Turn, mode wire.CreateMode) (outcome commit.Outcome, over bool, err error) {
	a.wanted = turn.Dirs
	record := a.newRecord(turn.Holder)
	data := record.Encode()
	txn := commit.Txn{Steps: turn.Guard, Keys: slices.Clip(turn.Keys), Lease: commit.Lease{TTL: a.req.TTL, New: true}}
	lastSteps := make([]int, len(turn.Dirs))
	for i, dir := range turn.Dirs {
		txn.Add(string(dir), layout.Create(dir.Child(turn.Holder.Name), record.NodeData(data), mode)...)
		lastSteps[i] = len(txn.Steps) - 1
		if record.History {
			txn.Steps = append(txn.Steps, record.Holding(dir, turn.Holder, data, noStat).CreateEntry()...)
		}
	}
	txn.Steps = append(txn.Steps, record.CreateApart(turn.Dirs[0], data)...)
	if record.History {
		txn.Reads = history.ReadsBehind(turn.Dirs, a.req.Mode)
	}
	if len(a.untold) == 0 {
		a.markBeforeGrant = a.floor.Mark()
	}
	outcome = turn.Send(func() *commit.Pending { return a.leases.Submit(txn) }).Wait(ctx)
	a.latest = outcome
	if outcome.MayBeApplied() {
		a.untold = append(a.untold, turn.Holder.Nonce)
		a.room.Granted(turn.Holder.Nonce, record.Holding(turn.Dirs[0], turn.Holder, data, noStat).LeaseBytes())
	}
	if clamped, ok := errors.AsType[*lease.ClampedError](outcome.Err); ok {
		return outcome, true, a.leases.Refuse(ctx, clamped, "ttl_seconds")
	}
	if outcome.Status != commit.Applied {
		return outcome, commit.Final(outcome.Err), outcome.Err
	}

	if err := errors.Join(a.floor.Check(a.markBeforeGrant, outcome.Zxid), context.Cause(ctx)); err != nil {
		return outcome, true, err
	}
	for i, step := range lastSteps {
		node, understood := layout.ParseNode(path.Base(outcome.Paths[step]))
		if !understood {
			return outcome, true, fmt.Errorf("ZooKeeper named the holder %q", outcome.Paths[step])
		}
		h := record.Holding(turn.Dirs[i], node, data, wire.Stat{Czxid: outcome.Zxid, Ctime: time.Now()})
		a.remember(holders.Found{Holding: h, Alone: mode == wire.EphemeralSequential})
		if i == 0 {
			a.setLease(h.Holder, outcome.Lease)
		}
	}
	return outcome, true, nil
}

// previous returns the recorded hold before the grant, if the request is to be told.
// It takes the answers to history.ReadsBehind.
func (a *acquisition) previous(ctx context.Context, token lock.Token, answers []wire.Answer) (*lock.Hold, error) {
	if !a.req.History {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, a.cfg.Timeout)
	defer cancel()
	return a.history.Granted(ctx, a.wanted, lock.Holder{Token: token, Claim: a.req.Claim}, answers)
}

func (a *acquisition) setLease(h lock.Holder, started commit.Lease) {
	a.lease = lock.Lease{Name: a.wanted[0].Name(), Holder: h, Waited: started.Start.Monotonic.Sub(a.req.Arrived)}
}
