package faults

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"example.com/zklock/tests/checker"
	"example.com/zklock/tests/harness"
)

const (
	// validateOneIn is the share of answers checked against openapi.yaml, which
	// costs more than the call itself.
	validateOneIn  = 100
	maxAnswerBytes = 1 << 20
	// shunFor is how long most clients avoid a replica that gave no answer.
	shunFor = 300 * time.Millisecond
)

// gateway makes calls to one replica and records them.
type gateway struct {
	index   int
	replica *harness.Replica
	log     *recorder
	http    *http.Transport

	inFlight     atomic.Int64
	shunnedUntil atomic.Int64 // on the recorder's clock
	lossy        atomic.Bool  // half of the answers never reach their caller
}

func newGateway(index int, replica *harness.Replica, log *recorder) *gateway {
	return &gateway{index: index, replica: replica, log: log, http: &http.Transport{MaxIdleConnsPerHost: 128, DisableCompression: true}}
}

// load is what a client looks at to choose between two replicas.
func (g *gateway) load() int64 {
	if int64(g.log.now()) < g.shunnedUntil.Load() {
		return 1 << 30
	}
	return g.inFlight.Load()
}

// call sends op, hangs up after timeout, and returns op with its outcome.
func (g *gateway) call(op checker.Op, timeout time.Duration) checker.Op {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	g.inFlight.Add(1)
	defer g.inFlight.Add(-1)

	request := requestFor(op)
	op.Replica, op.Sent = g.index, g.log.now()
	status, body, err := g.send(ctx, request)
	op.Done = g.log.now()

	if _, broken := errors.AsType[*harness.ContractError](err); broken {
		g.log.fail(err)
	}
	switch {
	case err != nil:
		if ctx.Err() == nil || timeout > op.Wait+shunFor {
			g.shunnedUntil.Store(int64(op.Done + shunFor))
		}
		if failed, ok := errors.AsType[*net.OpError](err); ok && failed.Op == "dial" {
			return op // nothing was sent
		}
	case g.lossy.Load() && rand.IntN(2) == 0:
	default:
		op.Status = status
		g.log.fail(decode(&op, body))
	}
	g.log.add(op)
	return op
}

func (g *gateway) send(ctx context.Context, r harness.Request) (status int, body []byte, err error) {
	if rand.IntN(validateOneIn) == 0 {
		answer, err := g.replica.Do(ctx, r)
		return answer.Status, answer.Body, err
	}
	request, err := http.NewRequestWithContext(ctx, r.Method, "http://"+g.replica.Addr()+r.Target, strings.NewReader(r.Body))
	if err != nil {
		return 0, nil, err
	}
	if r.Header != nil {
		request.Header = r.Header
	}
	request.GetBody = nil // or net/http may silently repeat a PUT that has a key
	response, err := g.http.RoundTrip(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	body, err = io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes))
	return response.StatusCode, body, err
}

// keylessPrefix begins the owner of an acquisition that sends no key.
const keylessPrefix = "keyless-"

func requestFor(op checker.Op) harness.Request {
	switch op.Kind {
	case checker.Acquire:
		claim := harness.Claim{TTL: op.TTL, Wait: op.Wait, Owner: op.Owner}
		if !strings.HasPrefix(op.Owner, keylessPrefix) {
			claim.Key = op.Owner
		}
		if op.Shared {
			claim.Mode = "shared"
		}
		return harness.Acquire(op.Name, claim)
	case checker.Renew:
		return harness.Renew(op.Name, op.Token)
	case checker.Release:
		return harness.Release(op.Name, op.Token)
	default:
		return harness.Inspect(op.Name)
	}
}

// decode copies an answer into op.
func decode(op *checker.Op, body []byte) error {
	if op.Status != http.StatusOK && op.Status != http.StatusConflict {
		return nil
	}
	var answer struct {
		Token    int64            `json:"token"`
		Owner    string           `json:"owner"`
		Mode     string           `json:"mode"`
		TTL      float64          `json:"ttl_seconds"`
		Waited   float64          `json:"waited_seconds"`
		Replayed bool             `json:"replayed"`
		State    string           `json:"state"`
		Holders  []checker.Holder `json:"holders"`
		Waiters  []checker.Waiter `json:"waiters"`
	}
	if err := json.Unmarshal(body, &answer); err != nil {
		return fmt.Errorf("%v: unreadable answer %q: %w", op, body, err)
	}
	op.Held, op.Holders, op.Waiters = answer.State == "held", answer.Holders, answer.Waiters
	op.Waited, op.Replayed = seconds(answer.Waited), answer.Replayed
	asked := true
	switch {
	case op.Status != http.StatusOK:
	case op.Kind == checker.Acquire:
		op.Token = answer.Token
		asked = answer.Owner == op.Owner && (answer.Mode == "shared") == op.Shared && seconds(answer.TTL) == op.TTL
	case op.Kind == checker.Renew:
		asked = answer.Token == op.Token
	}
	if !asked {
		return fmt.Errorf("%v: this is not the lease that was asked for: %s", op, body)
	}
	return nil
}

func seconds(s float64) time.Duration {
	return time.Duration(s * float64(time.Second)).Round(time.Microsecond)
}
