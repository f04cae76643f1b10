package random

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"time"

	"example.com/zklock/tests/faults/checker"
)

const (
	keeperCount = 4
	// keeperReplicas is how many of the replicas they call, nearest first. The others are
	// too slow for many retakes during one snapshot.
	keeperReplicas = 2
	// keeperNames is how many names each keeper goes round while the faults last. A
	// round takes longer than the time between two snapshots.
	keeperNames = 50
	keeperPause = 200 * time.Millisecond
	// keeperRecords is how many of those names have recorded holds.
	keeperRecords = 6
)

// keeper is a client whose leases outlast the run. It releases a lock only to take it
// again at once, which deletes the lock's container and makes it anew. If that happens
// during a snapshot, a server that restarts replays it over the new holder.
type keeper struct {
	id           int
	gateways     []*gateway
	random       *rand.Rand
	acquisitions int
	tokens       map[string][]int64 // those that it holds, for each name that it has used
	blocks       map[string]int64   // those that it has left blocking
	quota        *quota
}

// newKeepers numbers them below 0, apart from the other clients.
func newKeepers(seed uint64, gateways []*gateway, quota *quota) []*keeper {
	keepers := make([]*keeper, keeperCount)
	for i := range keepers {
		id := -1 - i
		keepers[i] = &keeper{
			id: id, gateways: gateways, random: rand.New(rand.NewPCG(^seed, uint64(i))),
			tokens: map[string][]int64{}, blocks: map[string]int64{}, quota: quota,
		}
	}
	return keepers
}

// goRound retakes the same names in turn, until ctx ends.
func (k *keeper) goRound(ctx context.Context) error {
	for turn := 0; sleep(ctx, between(k.random, 0, keeperPause)); turn++ {
		serial := turn % keeperNames
		if err := k.retake(ctx, serial, serial < keeperRecords && k.quota.onPace()); err != nil {
			return err
		}
	}
	return nil
}

// hurry retakes one new name after another, with no pause, until ctx ends.
func (k *keeper) hurry(ctx context.Context) error {
	for serial := keeperNames; ctx.Err() == nil; serial++ {
		if err := k.retake(ctx, serial, serial%2 == 0); err != nil {
			return err
		}
	}
	return nil
}

// retake frees a lock and takes it again. The holder that stays is written in one of
// three ways: by the grant of a free lock, by a renewal, or by a grant from the queue.
// A recorded hold may also fail, and leave its block in the holder's place.
func (k *keeper) retake(ctx context.Context, serial int, recorded bool) error {
	ctx = context.WithoutCancel(ctx) // a keeper must learn what it holds
	name := fmt.Sprintf("hour%d/%d", k.id, serial)
	claim := checker.Op{Name: name, Recorded: recorded}
	if err := k.free(ctx, claim); err != nil {
		return err
	}
	dice := k.random.IntN(4)
	claim.Shared = dice == 0
	if recorded && (dice == 2 || dice == 1 && k.random.IntN(2) == 0) {
		claim.BlockOn = checker.OnFailure
	}
	if err := k.take(ctx, claim); err != nil {
		return err
	}
	switch tokens := k.tokens[name]; {
	case claim.Shared:
		return k.take(ctx, claim)
	case dice == 1:
		return k.send(ctx, checker.Op{Kind: checker.Renew, Name: name}, tokens...)
	case claim.BlockOn != "" && len(tokens) > 0:
		k.tokens[name] = nil
		k.blocks[name] = tokens[0]
		return k.send(ctx, checker.Op{Kind: checker.Release, Name: name, End: checker.Failed}, tokens...)
	}
	return nil
}

// free deletes the lock's container, which it first makes if need be.
func (k *keeper) free(ctx context.Context, claim checker.Op) error {
	name := claim.Name
	if token, blocked := k.blocks[name]; blocked {
		delete(k.blocks, name)
		return k.send(ctx, checker.Op{Kind: checker.Clear, Name: name}, token)
	}
	if len(k.tokens[name]) == 0 {
		if err := k.take(ctx, claim); err != nil {
			return err
		}
	}
	tokens := k.tokens[name]
	k.tokens[name] = nil
	return k.send(ctx, checker.Op{Kind: checker.Release, Name: name}, tokens...)
}

// take may be refused, since an attempt that was given up can be granted later. The
// audit then finds that holder, and releases it.
func (k *keeper) take(ctx context.Context, claim checker.Op) error {
	k.acquisitions++
	claim.Kind = checker.Acquire
	claim.Client = k.id
	claim.Owner = fmt.Sprintf("keeper%d-%d", k.id, k.acquisitions)
	claim.TTL = checker.LongTTL
	op, err := insist(ctx, claim, k.gateways...)
	if op.Status == http.StatusOK {
		k.tokens[op.Name] = append(k.tokens[op.Name], op.Token)
	}
	return err
}

// send makes the call with each of the tokens.
func (k *keeper) send(ctx context.Context, op checker.Op, tokens ...int64) error {
	op.Client = k.id
	for _, op.Token = range tokens {
		if _, err := insist(ctx, op, k.gateways...); err != nil {
			return err
		}
	}
	return nil
}
