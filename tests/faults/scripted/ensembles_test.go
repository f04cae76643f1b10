package scripted_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/zklock/tests/harness"
)

// These tests start ensembles of their own. They are serial so that starting
// JVMs does not starve the others.

func TestOneServerIsEnough(t *testing.T) {
	lone, root := cluster.Another(t, harness.EnsembleSpec{Servers: 1}), harness.NewRoot()
	first, second := lone.Replica(t, root), lone.Replica(t, root)
	cycle(t, first, second, "x")
	second.Outwait(t, first.OK(t, harness.Acquire("x", harness.Claim{TTL: time.Second})))
}

func TestFiveServersSurviveTheLossOfTwo(t *testing.T) {
	five, root := cluster.Another(t, harness.EnsembleSpec{Servers: 5}), harness.NewRoot()
	first, second := five.Replica(t, root), five.Replica(t, root)
	cycle(t, first, second, "x")
	held := first.OK(t, harness.Take("x"))

	leader, followers := five.Roles(t)
	harness.Must(t, five.Servers()[leader].Kill())
	harness.Must(t, five.Servers()[followers[0]].Kill())
	second.Settle(t, held.Renewal()).Want(t, http.StatusOK)
	release(t, second, held)
	if next := first.Settle(t, harness.Take("x")).Want(t, http.StatusOK); next.Lease.Token <= held.Lease.Token {
		t.Errorf("token %d was granted after %d", next.Lease.Token, held.Lease.Token)
	}
}

func TestAStockEnsemble(t *testing.T) {
	stock, root := cluster.Another(t, harness.EnsembleSpec{Servers: 3, Stock: true}), harness.NewRoot()
	replicas := []*harness.Replica{stock.Replica(t, root), stock.Replica(t, root)}
	tree := stock.Tree(t)

	t.Run("refuses a TTL that it would clamp", func(t *testing.T) {
		for ttl, setting := range map[time.Duration]string{time.Second: "minSessionTimeout", time.Minute: "maxSessionTimeout"} {
			answer := replicas[0].Send(t, harness.Acquire("clamped", harness.Claim{TTL: ttl}))
			if !strings.Contains(answer.WantProblem(t, http.StatusBadRequest, "ttl_out_of_range").Problem.Detail, setting) {
				t.Errorf("%v; want it to name %s", answer, setting)
			}
		}
		tree.WantEmpty(t, root)
	})

	t.Run("refuses to lengthen a lease beyond its limit", func(t *testing.T) {
		grant := replicas[0].OK(t, harness.Acquire("lengthened", harness.Claim{TTL: 30 * time.Second}))
		replicas[1].Send(t, harness.Lengthen("lengthened", grant.Lease.Token, time.Minute)).WantProblem(t, http.StatusBadRequest, "ttl_out_of_range")
		replicas[1].OK(t, grant.Release())
	})

	t.Run("holds far more locks than it allows connections", func(t *testing.T) {
		crowd := crowd{replicas: replicas, leases: make([]harness.Answer, 2000)}
		harness.Must(t, crowd.each(t.Context(), crowd.acquire))
		harness.Must(t, crowd.each(t.Context(), crowd.renew))

		listed := map[string]harness.State{}
		for _, lock := range replicas[0].ListAll(t, "", 1000) {
			listed[lock.Name] = lock
		}
		now, live := time.Now(), 0
		for _, lease := range crowd.leases {
			if now.Before(lease.Deadline()) {
				live++
				if lock := listed[lease.Lease.Name]; !lock.HeldBy(lease.Lease.Token) {
					t.Fatalf("%v\nis listed as %+v", lease, lock)
				}
			}
		}
		// On a very slow machine some leases run out, as 40 s is the most that
		// this ensemble grants. Its three servers allow 180 connections.
		t.Logf("%d of %d locks were held at once", live, len(crowd.leases))
		if live <= 180 {
			t.Fatal("too few locks were held at once to show anything")
		}

		harness.Must(t, crowd.each(t.Context(), crowd.release))
		if live == len(crowd.leases) {
			if holders := tree.Holders(t, root); len(holders) > 0 {
				t.Errorf("%d holders are left, such as %s", len(holders), holders[0].Path)
			}
		}
	})
}

// crowd takes many locks through the same steps.
type crowd struct {
	replicas []*harness.Replica
	leases   []harness.Answer // each lock's latest 200
}

func (c crowd) each(ctx context.Context, step func(ctx context.Context, i int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(32)
	for i := range c.leases {
		group.Go(func() error {
			ctx, cancel := context.WithTimeout(ctx, harness.Patience)
			defer cancel()
			return step(ctx, i)
		})
	}
	return group.Wait()
}

// send repeats a request on 503 and 429, and says whether it had to.
func (c crowd) send(ctx context.Context, replica int, request harness.Request) (answer harness.Answer, repeated bool, err error) {
	err = harness.Poll(ctx, func() (err error) {
		answer, err = c.replicas[replica%len(c.replicas)].Do(ctx, request)
		if answer.Status == http.StatusServiceUnavailable || answer.Status == http.StatusTooManyRequests {
			repeated = true
			return errors.Join(err, errors.New(answer.String()))
		}
		return err
	})
	return answer, repeated, err
}

func (c crowd) acquire(ctx context.Context, i int) (err error) {
	request := harness.Acquire(fmt.Sprint("crowd-", i), harness.Claim{TTL: 40 * time.Second, Key: harness.NewKey()})
	if c.leases[i], _, err = c.send(ctx, i, request); err == nil && c.leases[i].Status != http.StatusOK {
		return errors.New(c.leases[i].String())
	}
	return err
}

func (c crowd) renew(ctx context.Context, i int) error {
	answer, _, err := c.send(ctx, i+1, c.leases[i].Renewal())
	if err != nil || c.late(i, answer) {
		return err
	}
	if answer.Status != http.StatusOK || answer.Lease.Token != c.leases[i].Lease.Token {
		return fmt.Errorf("%v\nafter %v", answer, c.leases[i])
	}
	c.leases[i] = answer
	return nil
}

func (c crowd) release(ctx context.Context, i int) error {
	answer, repeated, err := c.send(ctx, i/2, c.leases[i].Release())
	if err != nil || answer.Status == http.StatusNoContent || answer.Status == http.StatusGone && (repeated || c.late(i, answer)) {
		return err
	}
	return fmt.Errorf("%v\nafter %v", answer, c.leases[i])
}

// late reports whether the lease had rightly ended by the time of the answer.
func (c crowd) late(i int, answer harness.Answer) bool {
	return answer.Answered.After(c.leases[i].Deadline())
}
