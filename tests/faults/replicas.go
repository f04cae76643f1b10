package faults

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"example.com/zklock/tests/harness"
)

// replicaLane has the faults of a replica and of the networks on each side of it.
func replicaLane(tap *harness.Wiretap, gateways []*gateway) lane {
	onAny := func(kind string, inject func(ctx context.Context, g *gateway, lasts time.Duration) error) fault {
		return fault{kind, func(ctx context.Context, random *rand.Rand, lasts time.Duration) (string, error) {
			g := gateways[random.IntN(len(gateways))]
			return fmt.Sprint("replica ", g.index), inject(ctx, g, lasts)
		}}
	}
	revive := func(ctx context.Context, r *harness.Replica) error {
		if err := r.Start(); err != nil {
			return err
		}
		return r.WaitFor(ctx, "/healthz")
	}
	return lane{rest: 1500 * time.Millisecond, faults: []fault{
		onAny("kill-replica", func(ctx context.Context, g *gateway, lasts time.Duration) error {
			if err := g.replica.Kill(); err != nil {
				return err
			}
			sleep(ctx, lasts)
			return revive(ctx, g.replica)
		}),
		onAny("restart-replica", func(ctx context.Context, g *gateway, _ time.Duration) error {
			if err := g.replica.Terminate(); err != nil {
				return err
			}
			if _, err := g.replica.Wait(ctx); err != nil {
				return err
			}
			return revive(ctx, g.replica)
		}),
		onAny("freeze-replica", func(ctx context.Context, g *gateway, lasts time.Duration) error {
			err := g.replica.Freeze()
			sleep(ctx, lasts)
			return errors.Join(err, g.replica.Thaw())
		}),
		onAny("drop-http-replies", func(ctx context.Context, g *gateway, lasts time.Duration) error {
			g.lossy.Store(true)
			defer g.lossy.Store(false)
			sleep(ctx, lasts)
			return nil
		}),
		trapWrites("drop-zk-replies", tap.DropReply, 0),
		trapWrites("delay-zk-replies", tap.HoldReply, 1500*time.Millisecond),
		trapWrites("delay-zk-requests", tap.HoldRequest, 1500*time.Millisecond),
	}}
}

// trapWrites catches the tapped replica's writes to locks, several a second,
// and holds each for up to maxHold. It lasts until it has caught at least one.
func trapWrites(kind string, arm func(harness.Match) *harness.Trap, maxHold time.Duration) fault {
	codes := []harness.Opcode{harness.OpCreate, harness.OpDelete, harness.OpSetData}
	return fault{kind, func(ctx context.Context, random *rand.Rand, lasts time.Duration) (string, error) {
		var passing sync.WaitGroup
		defer passing.Wait()
		var caught atomic.Int64
		for end := time.Now().Add(lasts); (caught.Load() == 0 || time.Now().Before(end)) && ctx.Err() == nil; {
			armed, disarm := context.WithTimeout(ctx, 300*time.Millisecond)
			match := harness.Does(codes[random.IntN(len(codes))], root+"/locks/")
			trap := arm(func(steps []harness.Op) bool {
				if armed.Err() != nil || !match(steps) {
					return false
				}
				caught.Add(1)
				return true
			})
			_ = trap.Wait(armed) // there may be no such write for now
			disarm()
			hold := between(random, 0, maxHold)
			passing.Go(func() {
				time.Sleep(hold)
				trap.Pass()
			})
			sleep(ctx, 100*time.Millisecond)
		}
		return fmt.Sprintf("replica %d, %d caught", tapped, caught.Load()), ctx.Err()
	}}
}
