package fairness_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"example.com/zklock/tests/harness"
)

// A session outlives its replica by its timeout, which here is about a day.
func TestLongLeasesOfManyLengthsLeaveFewSessions(t *testing.T) {
	const callers, jobs, handful = 32, 500, 16
	for name, stop := range map[string]func(harness.ReplicaNode) error{
		"stopped": harness.ReplicaNode.Terminate,
		"killed":  harness.ReplicaNode.Kill,
	} {
		t.Run(name, func(t *testing.T) {
			own := cluster.Another(t, harness.EnsembleSpec{Servers: 1})
			replica := own.Launch(t, harness.ReplicaSpec{Root: harness.NewRoot(), Flags: []string{"--drain", "0s"}})
			harness.Must(t, replica.WaitReady(harness.Context(t)))
			c := newCrowd(t, replica)
			for i := range callers {
				c.Repeat(func(context.Context) {
					c.job(fmt.Sprint("job-", i), harness.Claim{TTL: 23*time.Hour + rand.N(2*time.Hour)})
				})
			}
			c.awaitTurns(t, jobs)
			c.Stop()

			harness.Must(t, stop(replica))
			_, err := replica.Wait(harness.Context(t))
			harness.Must(t, err)
			harness.Eventually(t, func() error {
				if left := harness.ServerFigure(t, harness.Addrs(own)[0], "mntr", "zk_global_sessions"); left > handful {
					return fmt.Errorf("%d jobs have left %d sessions", c.turns.Load(), left)
				}
				return nil
			})
		})
	}
}
