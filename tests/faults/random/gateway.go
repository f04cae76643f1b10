package random

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"example.com/zklock/tests/faults/checker"
	"example.com/zklock/tests/harness"
)

const (
	// validateOneIn is the share of answers checked against openapi.yaml, which
	// costs more than the call itself.
	validateOneIn = 100
	// shunFor is how long most clients avoid a replica that gave no answer.
	shunFor = 300 * time.Millisecond
	// fullPatience is long enough for the checker to call an answer overdue.
	fullPatience = checker.RequestTimeout + 2*time.Second
)

// gateway makes calls to one replica and records them.
type gateway struct {
	index     int
	replica   *harness.Replica
	log       *recorder
	unchecked *harness.Caller

	roundTrip  time.Duration // between the replica and ZooKeeper
	onlyServer *int          // set if the replica knows one server and no other

	shunnedUntil atomic.Int64 // on the recorder's clock
	lossy        atomic.Bool  // half of the answers never reach their caller
}

func newGateway(index int, replica *harness.Replica, log *recorder) *gateway {
	return &gateway{index: index, replica: replica, log: log, unchecked: replica.Unchecked()}
}

func (g *gateway) shunned() bool { return int64(g.log.now()) < g.shunnedUntil.Load() }

// patience is how long to wait for an answer, given how long a near replica gets among
// faults. At other times, to hang up would hide a stall.
func (g *gateway) patience(amongFaults time.Duration) time.Duration {
	if g.log.calm.Load() {
		return fullPatience
	}
	return amongFaults + 5*g.roundTrip
}

// call sends op, hangs up after timeout, and returns op with its outcome.
func (g *gateway) call(op checker.Op, timeout time.Duration) checker.Op {
	deadline := time.Now().Add(timeout)
	request := requestFor(op)
	op.Replica = g.index
	op.OnlyServer = g.onlyServer
	op.Sent = g.log.now()
	status, body, err := g.send(request, deadline)
	op.Done = g.log.now()

	if _, broken := errors.AsType[*harness.ContractError](err); broken {
		g.log.fail(err)
	}
	switch {
	case err != nil:
		if time.Now().Before(deadline) || timeout > op.Wait+shunFor {
			g.shunnedUntil.Store(int64(op.Done + shunFor))
		}
		if failed, ok := errors.AsType[*net.OpError](err); ok && failed.Op == "dial" {
			return op // nothing was sent
		}
	case g.lossy.Load() && status != http.StatusServiceUnavailable && rand.IntN(2) == 0:
		// A 503 is kept, because it tells the checker that a place may have been given up.
	default:
		op.Status = status
		g.log.fail(decode(&op, body))
	}
	g.log.add(op)
	return op
}

// insist repeats a call, through any of the gateways, until its answer is definite.
func insist(ctx context.Context, op checker.Op, gateways ...*gateway) (checker.Op, error) {
	ctx, cancel := context.WithTimeout(ctx, harness.Patience)
	defer cancel()
	outcome := op
	for ctx.Err() == nil {
		outcome = gateways[rand.IntN(len(gateways))].call(op, fullPatience)
		if outcome.Definite() {
			return outcome, nil
		}
		sleep(ctx, 100*time.Millisecond)
	}
	return outcome, fmt.Errorf("no definite answer (%w): %v", ctx.Err(), &outcome)
}

func (g *gateway) send(r harness.Request, deadline time.Time) (status int, body []byte, err error) {
	send := g.unchecked.Exchange
	if rand.IntN(validateOneIn) == 0 {
		send = g.replica.Do
	}
	ctx, cancel := context.WithDeadline(context.Background(), deadline)
	defer cancel()
	answer, err := send(ctx, r)
	return answer.Status, answer.Body, err
}
