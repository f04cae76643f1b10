package random

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"sync"
	"time"

	"example.com/zklock/tests/faults/checker"
)

// runWorkload returns once ctx has ended and every call is over.
func runWorkload(ctx context.Context, cfg Config, gateways []*gateway, log *recorder) {
	var clients, operators sync.WaitGroup
	// The operators stay to the last, since others may be waiting behind a block.
	operating, stopOperating := context.WithCancel(context.WithoutCancel(ctx))
	defer operators.Wait()
	defer stopOperating()
	id := 0
	newClient := func() *client {
		id++
		return &client{id: id, gateways: gateways, log: log, random: rand.New(rand.NewPCG(cfg.Seed, uint64(id)))}
	}
	for _, t := range tempers(cfg.Callers) {
		for range operatorCount * oneIf(t.operated) {
			c := newClient()
			c.temper = &t
			operators.Go(func() { c.operate(operating) })
		}
		for i := range t.crowds {
			shared := &crowd{temper: t, prefix: fmt.Sprint(t.label, i), quota: log.quota}
			for own := &t; own != nil; own = own.guests {
				for range own.clients {
					c := newClient()
					c.crowd = shared
					c.temper = own
					clients.Go(func() { c.run(ctx) })
				}
			}
		}
	}
	for _, g := range gateways {
		pulser, renewer := newClient(), newClient()
		clients.Go(func() { pulse(ctx, g, pulser.id) })
		clients.Go(func() { renewSteadily(ctx, g, renewer.id) })
	}
	clients.Wait()
}

type client struct {
	id           int
	crowd        *crowd
	temper       *temper // the crowd's, or its guests'
	gateways     []*gateway
	log          *recorder
	random       *rand.Rand
	acquisitions int
	reasons      int        // that it has given
	recording    bool       // as its crowd's current name is
	failures     int        // in a row
	seen         checker.Op // its latest inspection that was answered
}

func (c *client) chance(percent int) bool { return c.random.IntN(100) < percent }

// between picks a whole number of milliseconds.
func between(random *rand.Rand, least, most time.Duration) time.Duration {
	return (least + time.Duration(random.Int64N(int64(most-least)+1))).Truncate(time.Millisecond)
}

func (c *client) run(ctx context.Context) {
	for ctx.Err() == nil {
		var stem string
		stem, c.recording = c.crowd.current()
		names := c.crowd.names(stem, c.random)
		switch t, dice := c.temper, c.random.IntN(100); {
		case dice < t.look:
			c.intervene(c.look(names[0], 0))
		case dice < t.look+t.watch:
			c.watch(names[0])
		case dice < t.look+t.watch+t.list:
			c.list()
		case dice < t.look+t.watch+t.list+t.stale:
			c.misuse(c.crowd.oldLease(names[0], c.random))
		case dice < t.look+t.watch+t.list+t.stale+t.recall && c.recording:
			c.recall(names[0])
		default:
			if lease := c.acquire(ctx, names); lease.Status == http.StatusOK {
				c.hold(ctx, lease)
				c.crowd.remember(lease)
			} else if c.crowd.clients == 1 {
				c.crowd.moveOn(stem) // a grant that it never heard of may be in its way
			}
		}
		if c.temper.think > 0 {
			sleep(ctx, between(c.random, 0, c.temper.think))
		}
		if left := c.log.hushLeft(); left > 0 && !c.crowd.unhushed {
			sleep(ctx, between(c.random, 0, left))
		}
	}
}

// call mostly hangs up on a stalled replica, and sometimes sits it out to see
// what it says after the fault.
func (c *client) call(op checker.Op) checker.Op {
	g := c.pick()
	patience := g.patience(700 * time.Millisecond << min(c.failures, 2))
	if c.temper.sleeper > 0 || c.chance(10) {
		patience = fullPatience
	}
	return c.callFor(g, op, op.Wait+patience)
}

// pick chooses one of the temper's replicas, or the next one that is not shunned.
func (c *client) pick() *gateway {
	choice := c.temper.replicas
	if choice == nil {
		choice = defaultReplicas(c.log.now())
	}
	first := choice[c.random.IntN(len(choice))]
	for i := range c.gateways {
		if g := c.gateways[(first+i)%len(c.gateways)]; !g.shunned() {
			return g
		}
	}
	return c.gateways[first]
}

// race sends a call to two replicas at once.
func (c *client) race(op checker.Op) (outcome, other checker.Op) {
	c.log.mishap("racing-duplicate")
	twin := make(chan checker.Op)
	g := c.pick()
	op.Client = c.id
	go func() { twin <- g.call(op, op.Wait+g.patience(time.Second)) }()
	outcome = c.call(op)
	return outcome, <-twin
}

func (c *client) callFor(g *gateway, op checker.Op, timeout time.Duration) checker.Op {
	op.Client = c.id
	op = g.call(op, timeout)
	if op.Definite() {
		c.failures = 0
		return op
	}
	time.Sleep(between(c.random, 0, 30*time.Millisecond<<min(c.failures, 3)))
	c.failures++
	return op
}
