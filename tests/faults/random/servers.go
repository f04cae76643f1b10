package random

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"example.com/zklock/tests/faults/checker"
	"example.com/zklock/tests/harness"
)

// harm is something that can be done to a server, and undone.
type harm struct{ do, undo func(server int) error }

// serverLane has the faults of the ensemble. Unless a fault is about losing
// the quorum, it takes the largest minority: one of three, or two of five.
func serverLane(e harness.Ensemble, log *recorder) *lane {
	servers := e.Servers()
	heal := func(int) error { return e.Heal() }
	var (
		kill     = harm{func(i int) error { return servers[i].Kill() }, func(i int) error { return servers[i].Start() }}
		freeze   = harm{func(i int) error { return servers[i].Freeze() }, func(i int) error { return servers[i].Thaw() }}
		isolate  = harm{e.Isolate, heal}
		lag      = harm{e.Lag, heal}
		minority = len(servers) / 2
	)
	// victims gets the followers in random order.
	type victims func(leader int, followers []int) []int
	followers := func(n int) victims { return func(_ int, f []int) []int { return f[:n] } }
	leaderAnd := func(n int) victims { return func(l int, f []int) []int { return append([]int{l}, f[:n]...) } }

	define := func(kind string, effect checker.Effect, h harm, choose victims) fault {
		return fault{kind, func(ctx context.Context, random *rand.Rand, lasts time.Duration) (checker.Op, error) {
			leader, err := e.Leader(ctx)
			if err != nil {
				return checker.Op{}, err
			}
			chosen := choose(leader, slices.DeleteFunc(random.Perm(len(servers)), func(i int) bool { return i == leader }))
			line := checker.Op{Name: fmt.Sprintf("servers %v, leader %d", chosen, leader), Sent: log.now(), Effect: effect}
			for _, i := range chosen {
				err = errors.Join(err, h.do(i))
			}
			sleep(ctx, lasts)
			for _, i := range chosen {
				err = errors.Join(err, h.undo(i))
			}
			return line, errors.Join(err, e.WaitReady(ctx))
		}}
	}
	return &lane{rest: 6 * time.Second, faults: []fault{
		define("kill-follower", "", kill, followers(minority)),
		define("freeze-follower", "", freeze, followers(minority)),
		define("isolate-follower", "", isolate, followers(minority)),
		define("lag-follower", "", lag, followers(minority)),
		define("kill-leader", checker.Election, kill, leaderAnd(minority-1)),
		define("freeze-leader", "", freeze, leaderAnd(minority-1)),
		define("isolate-leader", "", isolate, leaderAnd(minority-1)),
		define("lose-quorum", checker.Election, kill, followers(minority+1)),
		define("kill-all-servers", checker.Election, kill, leaderAnd(len(servers)-1)),
	}}
}
