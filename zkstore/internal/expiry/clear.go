package expiry

import (
	"context"

	"example.com/zklock/internal/lock"
	"example.com/zklock/zkstore/internal/commit"
	"example.com/zklock/zkstore/internal/layout"
	"example.com/zklock/zkstore/internal/wire"
)

// clearAttempts bounds the attempts of Clear at a lock that others keep changing.
const clearAttempts = 3

// clearing is the removal of some of a lock's holders, and of the containers that
// this leaves empty. ZooKeeper reaps only 167 containers a second.
type clearing struct {
	dir     layout.Dir
	holders []*timer

	// These are set by plan.
	steps   []wire.Op
	ended   []lock.Token
	outcome commit.Outcome
}

// end deletes the nodes that still exist, and returns the timers to keep.
func (e *Expirer) end(ctx context.Context, due []*timer) (again []*timer, err error) {
	// A stale read could miss a node that this replica wrote through another server.
	if err := e.tree.Barrier(ctx); err != nil {
		return due, err
	}
	byDir := map[layout.Dir]*clearing{}
	var clearings []*clearing
	for _, t := range due {
		if byDir[t.dir] == nil {
			byDir[t.dir] = &clearing{dir: t.dir}
			clearings = append(clearings, byDir[t.dir])
		}
		byDir[t.dir].holders = append(byDir[t.dir].holders, t)
	}
	if err := e.carryOut(ctx, clearings); err != nil {
		return due, err
	}
	for _, c := range clearings {
		switch err := c.outcome.Err; {
		case err == nil:
			for _, token := range c.ended {
				e.expired.Add(1)
				e.log.Info().Str("event", "expiry").Str("name", string(c.dir.Name())).Int64("token", int64(token)).Msg("the lease was not renewed")
			}
		case !commit.Final(err):
			again = append(again, c.holders...)
		}
	}
	return again, nil
}

// Clear deletes the given holders of format 2 at once, if they exist, and then the
// lock's containers if they are empty. It acts on what the Tree shows without a barrier.
func (e *Expirer) Clear(ctx context.Context, dir layout.Dir, holders ...layout.Node) error {
	c := &clearing{dir: dir}
	for _, n := range holders {
		c.holders = append(c.holders, &timer{nodeID: nodeID{dir, n.Name}})
	}
	for attempt := 1; ; attempt++ {
		if err := e.carryOut(ctx, []*clearing{c}); err != nil {
			return err
		}
		if c.outcome.Status != commit.Rejected || attempt == clearAttempts {
			return c.outcome.Err
		}
	}
}

// carryOut reads first, and in bulk, since most nodes have been renewed or
// released by the time that they fall due.
func (e *Expirer) carryOut(ctx context.Context, clearings []*clearing) error {
	var reads []wire.Read
	for _, c := range clearings {
		reads = append(reads, wire.Read{Path: string(c.dir)}, wire.Read{Path: c.dir.Queue()})
		for _, t := range c.holders {
			reads = append(reads, wire.Read{Path: c.dir.Child(t.name)})
		}
	}
	answers, err := e.tree.Read(ctx, reads...)
	if err != nil {
		return err
	}
	pending := make([]*commit.Pending, len(clearings))
	for i, c := range clearings {
		c.plan(answers[0], answers[1], answers[2:2+len(c.holders)])
		answers = answers[2+len(c.holders):]
		if len(c.steps) > 0 {
			pending[i] = e.tree.Submit(commit.Txn{Steps: c.steps, Key: string(c.dir)})
		}
	}
	for i, c := range clearings {
		if c.outcome = (commit.Outcome{Status: commit.Applied}); pending[i] != nil {
			c.outcome = pending[i].Wait(ctx)
		}
	}
	return nil
}

func (c *clearing) plan(dir, queue wire.Answer, holders []wire.Answer) {
	c.steps, c.ended = nil, nil
	for i, t := range c.holders {
		found := holders[i]
		if found.Err != nil {
			continue
		}
		n, _ := layout.ParseNode(t.name)
		c.steps = append(c.steps, wire.Delete(c.dir.Child(t.name), wire.AnyVersion))
		c.ended = append(c.ended, n.TokenAt(found.Stat))
	}
	if queue.Err == nil && queue.Stat.NumChildren == 0 {
		c.steps = append(c.steps, wire.Delete(c.dir.Queue(), wire.AnyVersion))
	}
	if dir.Err == nil && int(dir.Stat.NumChildren) == len(c.steps) {
		c.steps = append(c.steps, wire.Delete(string(c.dir), wire.AnyVersion))
	}
}
