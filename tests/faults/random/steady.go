package random

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"

	"example.com/zklock/tests/faults/checker"
)

const (
	// With steadyTTL, a renewal after steadyPause is only just on time for the rule progress.
	steadyTTL   = 6 * time.Second
	steadyPause = 1500 * time.Millisecond

	steadyLeases = 4 // at once, on each replica
	steadyRounds = 6 // of renewals, before it takes other leases
)

// renewSteadily holds a few leases through one replica, and renews them on time: in
// turn one by one, and all in one request.
func renewSteadily(ctx context.Context, g *gateway, client int) {
	for serial := 0; sleep(ctx, 100*time.Millisecond); serial++ {
		claims := make([]checker.Op, steadyLeases)
		for i := range claims {
			name := fmt.Sprintf("steady%d/%d-%d", g.index, serial, i)
			claims[i] = checker.Op{Kind: checker.Acquire, Name: name, Client: client, Owner: name, TTL: steadyTTL}
		}
		var renewals, releases []checker.Op
		for _, lease := range g.callAtOnce(claims) {
			if lease.Status == http.StatusOK {
				renewals = append(renewals, checker.Op{Kind: checker.Renew, Name: lease.Name, Client: client, Token: lease.Token})
				releases = append(releases, checker.Op{Kind: checker.Release, Name: lease.Name, Client: client, Token: lease.Token})
			}
		}
		for round := 0; round < steadyRounds && len(renewals) > 0 && sleep(ctx, steadyPause); round++ {
			if round%2 == 0 {
				g.callAtOnce(renewals)
			} else {
				g.renewInBulk(renewals)
			}
		}
		g.callAtOnce(releases)
	}
}

func (g *gateway) callAtOnce(ops []checker.Op) []checker.Op {
	outcomes := make([]checker.Op, len(ops))
	var calls sync.WaitGroup
	for i, op := range ops {
		calls.Go(func() { outcomes[i] = g.call(op, fullPatience) })
	}
	calls.Wait()
	return outcomes
}
