package random

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"

	"example.com/zklock/tests/faults/checker"
)

// wholeHistory is a page's greatest limit, which no name's holds reach.
const wholeHistory = 1000

// askForHistory may make an acquisition a recorded one, and one that blocks.
func (c *client) askForHistory(op *checker.Op) {
	if !c.recording || !c.chance(c.temper.history) {
		return
	}
	op.Recorded = true
	op.Reason = c.reasonFor(*op)
	if !op.Shared && c.chance(c.temper.block) {
		op.BlockOn = []string{checker.OnExpiry, checker.OnFailure, checker.OnFailure}[c.random.IntN(3)]
	}
}

// reasonFor mostly gives a recorded hold a reason that no other call has.
func (c *client) reasonFor(lease checker.Op) string {
	if !lease.Recorded || c.chance(20) {
		return ""
	}
	return c.newReason()
}

func (c *client) newReason() string {
	c.reasons++
	return fmt.Sprintf("why %d-%d", c.id, c.reasons)
}

func (c *client) endFor(lease checker.Op) string {
	if !lease.Recorded {
		return ""
	}
	return []string{"", checker.Released, checker.Forced, checker.Failed, checker.Failed, checker.Failed}[c.random.IntN(6)]
}

// recall reads up to three pages of a lock's recorded holds.
func (c *client) recall(name string) {
	op := checker.Op{Kind: checker.Recall, Name: name, Page: &checker.Page{Limit: 1 + c.random.IntN(12)}}
	for range 3 {
		page := c.call(op).Page
		if len(page.Holds) > 0 {
			c.log.worked(holdsRecalled)
		}
		if page.Next == "" || len(page.Holds) == 0 {
			return
		}
		op.Page = &checker.Page{Limit: page.Limit, Cursor: page.Next, Before: page.Holds[len(page.Holds)-1].Token}
	}
}

// recordedNames returns those for which any request has asked for history. No call may be under way.
func recordedNames(log *recorder) map[string]bool {
	names := map[string]bool{}
	for i := range log.history {
		if op := &log.history[i]; op.Recorded {
			for _, name := range op.Names() {
				names[name] = true
			}
		}
	}
	return names
}

// recallAll reads all the recorded holds of the run through each of the gateways.
func recallAll(ctx context.Context, gateways []*gateway, log *recorder) error {
	calls, ctx := errgroup.WithContext(ctx)
	calls.SetLimit(auditCallers)
	for name := range recordedNames(log) {
		calls.Go(func() error { return recallFromEach(ctx, name, gateways) })
	}
	return calls.Wait()
}

func recallFromEach(ctx context.Context, name string, gateways []*gateway) error {
	for _, g := range gateways {
		if _, err := insist(ctx, checker.Op{Kind: checker.Recall, Name: name, Page: &checker.Page{Limit: wholeHistory}}, g); err != nil {
			return err
		}
	}
	return nil
}
