package random

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"example.com/zklock/tests/faults/checker"
)

const (
	floodPrefix    = "flood/"
	floodedReplica = 1
	maxFlooders    = 400
	floodLength    = 3 * time.Second
	// floodCalls is the most that each caller makes, which bounds the checker's work on the name.
	floodCalls = 6
	// firstFlooder numbers the callers apart from the other clients.
	firstFlooder = 10_000
)

// flood has many callers ask for one shared lock without a pause, and leave their leases
// to run out.
func flood(ctx context.Context, g *gateway, name string, callers int) {
	ctx, cancel := context.WithTimeout(ctx, floodLength)
	defer cancel()
	var flooding sync.WaitGroup
	for caller := range callers {
		flooding.Go(func() {
			for call := 0; call < floodCalls && ctx.Err() == nil; call++ {
				g.call(checker.Op{
					Kind: checker.Acquire, Name: name, Client: firstFlooder + caller, Owner: fmt.Sprintf("%s-%d-%d", name, caller, call),
					Shared: true, TTL: time.Second,
				}, fullPatience)
			}
		})
	}
	flooding.Wait()
}

// judgedFloodCalls counts those that fell in quiet periods. A flood that makes the whole
// machine slow has none.
func judgedFloodCalls(history []checker.Op, quiet checker.Periods) (calls int) {
	for i := range history {
		op := &history[i]
		calls += oneIf(op.Kind == checker.Acquire && strings.HasPrefix(op.Name, floodPrefix) && quiet.Cover(op.Sent, op.Done))
	}
	return calls
}
