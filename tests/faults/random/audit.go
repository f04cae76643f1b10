package random

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/zklock/tests/faults/checker"
	"example.com/zklock/tests/harness"
)

// auditCallers is how many locks are audited at once.
const auditCallers = 64

// auditor asks every server by itself about the keepers' locks.
type auditor struct {
	gateways []*gateway      // one for each server
	recorded map[string]bool // names

	mu      sync.Mutex
	shown   map[holding]bool
	damaged int // locks of which some server left a holder or a block out
}

type holding struct {
	name  string
	token int64
}

// audit asks each server for the holders, the block and the recorded holds of each lock, and
// has a closing caller try the lock there. It then releases the holders, which would stay for
// an hour. After an error the locks cannot be expected to come free.
func audit(ctx context.Context, gateways []*gateway, keepers []*keeper, log *recorder) error {
	a := &auditor{gateways: gateways, recorded: recordedNames(log), shown: map[holding]bool{}}
	line := checker.Op{Kind: checker.Audit, Servers: len(gateways), Sent: log.now()}
	err := a.examineAll(ctx, keepers)
	line.Done = log.now()
	log.add(line)
	if a.damaged > 0 {
		err = errors.Join(err, fmt.Errorf("%d locks lack a holder or a block on some server", a.damaged))
	}
	if err != nil {
		return err
	}
	return a.releaseAll(ctx)
}

// gatewayToEachServer starts, for each server, a replica that knows no other.
func gatewayToEachServer(ctx context.Context, r *rig, log *recorder) (gateways []*gateway, err error) {
	ctx, cancel := context.WithTimeout(ctx, harness.Patience)
	defer cancel()
	for server, addr := range harness.Addrs(r.ensemble) {
		replica, err := r.addReplica(ctx, []string{addr})
		if err != nil {
			return nil, err
		}
		g := newGateway(len(r.replicas)-1, replica, log)
		g.onlyServer = &server
		gateways = append(gateways, g)
	}
	return gateways, r.waitReady(ctx)
}

func (a *auditor) examineAll(ctx context.Context, keepers []*keeper) error {
	calls, ctx := errgroup.WithContext(ctx)
	calls.SetLimit(auditCallers)
	for _, k := range keepers {
		for name, tokens := range k.tokens {
			calls.Go(func() error { return a.examine(ctx, name, tokens, k.blocks[name]) })
		}
	}
	return calls.Wait()
}

// examine asks every server before it tries the lock, since a wrong grant changes them all.
func (a *auditor) examine(ctx context.Context, name string, tokens []int64, block int64) error {
	var views []checker.Op
	for _, g := range a.gateways {
		seen, err := insist(ctx, checker.Op{Kind: checker.Inspect, Name: name}, g)
		if err != nil {
			return err
		}
		views = append(views, seen)
	}
	damaged := a.note(name, tokens, block, views)
	if a.recorded[name] {
		if err := recallFromEach(ctx, name, a.gateways); err != nil {
			return err
		}
	}
	for _, g := range a.gateways {
		try := checker.Op{Kind: checker.Acquire, Name: name, Owner: fmt.Sprintf("closing%d-%s", g.index, name), TTL: time.Second}
		if damaged {
			g.call(try, time.Second) // such a lock may answer 503 for ever
		} else if _, err := insist(ctx, try, g); err != nil {
			return err
		}
	}
	return nil
}

// note remembers the holders that the servers showed, and reports whether one lacked a
// token or the block, which is 0 if there is none.
func (a *auditor) note(name string, tokens []int64, block int64, views []checker.Op) (damaged bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, view := range views {
		damaged = damaged || block != 0 && view.BlockedBy == nil
		holders := view.Holders
		for _, h := range holders {
			a.shown[holding{name, h.Token}] = true
		}
		for _, token := range tokens {
			damaged = damaged || !slices.ContainsFunc(holders, func(h checker.Holder) bool { return h.Token == token })
		}
	}
	a.damaged += oneIf(damaged)
	return damaged
}

func (a *auditor) releaseAll(ctx context.Context) error {
	calls, ctx := errgroup.WithContext(ctx)
	calls.SetLimit(auditCallers)
	for h := range a.shown {
		calls.Go(func() error {
			_, err := insist(ctx, checker.Op{Kind: checker.Release, Name: h.name, Token: h.token}, a.gateways...)
			return err
		})
	}
	return calls.Wait()
}
