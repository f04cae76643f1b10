package random

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"example.com/zklock/tests/faults/checker"
	"example.com/zklock/tests/harness"
)

// replicaLane has the faults of a replica and of its callers' network.
func replicaLane(gateways []*gateway) *lane {
	onAny := func(kind string, effect checker.Effect, inject func(ctx context.Context, g *gateway, lasts time.Duration) error) fault {
		return fault{kind, func(ctx context.Context, random *rand.Rand, lasts time.Duration) (checker.Op, error) {
			g := gateways[random.IntN(len(gateways))]
			return checker.Op{Name: fmt.Sprint("replica ", g.index), Replica: g.index, Effect: effect}, inject(ctx, g, lasts)
		}}
	}
	revive := func(ctx context.Context, r *harness.Replica) error {
		if err := r.Start(); err != nil {
			return err
		}
		return r.WaitFor(ctx, "/healthz")
	}
	return &lane{rest: 400 * time.Millisecond, faults: []fault{
		onAny("kill-replica", checker.Restart, func(ctx context.Context, g *gateway, lasts time.Duration) error {
			if err := g.replica.Kill(); err != nil {
				return err
			}
			sleep(ctx, lasts)
			return revive(ctx, g.replica)
		}),
		onAny("restart-replica", checker.Restart, func(ctx context.Context, g *gateway, _ time.Duration) error {
			if err := g.replica.Terminate(); err != nil {
				return err
			}
			if _, err := g.replica.Wait(ctx); err != nil {
				return err
			}
			return revive(ctx, g.replica)
		}),
		onAny("freeze-replica", "", func(ctx context.Context, g *gateway, lasts time.Duration) error {
			err := g.replica.Freeze()
			sleep(ctx, lasts)
			return errors.Join(err, g.replica.Thaw())
		}),
		onAny("drop-http-replies", "", func(ctx context.Context, g *gateway, lasts time.Duration) error {
			g.lossy.Store(true)
			defer g.lossy.Store(false)
			sleep(ctx, lasts)
			return nil
		}),
	}}
}
