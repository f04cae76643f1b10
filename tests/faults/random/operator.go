package random

import (
	"context"
	"time"

	"example.com/zklock/tests/faults/checker"
)

// operatorCount is more than one, so that clearings race.
const operatorCount = 2

// operate keeps listing the blocked locks of its temper's crowds, and clears most of them.
func (c *client) operate(ctx context.Context) {
	for sleep(ctx, between(c.random, 0, 600*time.Millisecond)) {
		list := c.call(checker.Op{Kind: checker.List, Name: c.temper.label, Page: &checker.Page{Limit: 20, OnlyBlocked: true}})
		for _, e := range list.Page.Entries {
			if e.BlockedBy != nil && c.chance(80) && ctx.Err() == nil {
				c.log.worked(blockListed)
				c.repair(e.Name, *e.BlockedBy)
			}
		}
	}
}

// repair clears the block that a hold has left. It may first read the lock's holds, or
// send the dead holder's late release.
func (c *client) repair(name string, by checker.Hold) {
	if by.End == checker.Failed {
		c.log.worked(blockedByFailure)
	} else {
		c.log.worked(blockedByExpiry)
	}
	switch c.random.IntN(6) {
	case 0:
		c.recall(name)
	case 1:
		c.call(checker.Op{Kind: checker.Release, Name: name, Token: by.Token})
	}
	if c.end(checker.Op{Kind: checker.Clear, Name: name, Token: by.Token, Reason: c.newReason()}) {
		c.log.worked(blockCleared)
	}
}
