package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"example.com/zklock/internal/bench"
)

const (
	maxGrowthLeases = 1_000_000
	// growthTTL outlasts the part. It stays below the longest session timeout, at
	// which leases could not share sessions as they usually do.
	growthTTL    = 30 * time.Minute
	growthTakers = 128
	// growthTimeout bounds the taking of one step's leases, and then its probes.
	growthTimeout  = 3 * time.Minute
	growthRetry    = 100 * time.Millisecond
	growthProbes   = 200
	growthPages    = 10
	growthPageSize = 100
)

// growth is a pile of leases that is never released: its ensemble is discarded.
type growth struct {
	target *bench.Zklock
	names  atomic.Int64 // how many have been used
	failed atomic.Int64 // acquires that had to be repeated

	mu   sync.Mutex
	held []bench.Lease
}

// runGrowth measures an otherwise idle service as it holds more and more leases.
func (l *lab) runGrowth(ctx context.Context) error {
	if err := l.freshReplica(ctx); err != nil {
		return err
	}
	g := &growth{target: l.zklock(1)}
	printHeader("Leases", "Taken a second", "Failed acquires", "Renew p50, p99 ms", "Acquire p50, p99 ms",
		"First page ms", "Later pages p50 ms", "Replica RSS MB", "Znodes", "Leader RSS MB")
	for _, count := range l.GrowthLeases {
		log.Printf("growing to %d leases", count)
		rate, err := g.fill(ctx, count)
		if err != nil {
			return err
		}
		latencies, err := g.probe(ctx)
		if err != nil {
			return fmt.Errorf("with %d leases: %w", count, err)
		}
		size, err := l.footprint(ctx)
		if err != nil {
			return err
		}
		printRow(fmt.Sprint(count), figures(0, rate), fmt.Sprint(g.failed.Swap(0)),
			figures(1, median(latencies.renew), percentile(latencies.renew, 99)),
			figures(1, median(latencies.acquire), percentile(latencies.acquire, 99)),
			figures(1, latencies.pages[0]), figures(1, median(latencies.pages[1:])),
			figures(0, size.replicaMB), fmt.Sprint(size.znodes), figures(0, size.leaderMB))
	}
	return nil
}

// lockRequest never repeats a name, because a failed acquire may have left its lock held.
func (g *growth) lockRequest() bench.LockRequest {
	return bench.LockRequest{Name: fmt.Sprint("bench-growth-", g.names.Add(1)), TTL: growthTTL}
}

// fill takes leases as fast as they go, until count are held.
func (g *growth) fill(ctx context.Context, count int) (perSecond float64, err error) {
	ctx, cancel := context.WithTimeout(ctx, growthTimeout)
	defer cancel()
	start, wanted := time.Now(), count-len(g.held)
	var begun atomic.Int64
	var takers sync.WaitGroup
	for range growthTakers {
		takers.Go(func() {
			for ctx.Err() == nil && begun.Add(1) <= int64(wanted) {
				g.takeOne(ctx)
			}
		})
	}
	takers.Wait()
	if len(g.held) < count {
		return 0, fmt.Errorf("only %d of %d leases were taken in %v; %d acquires failed", len(g.held), count, growthTimeout, g.failed.Load())
	}
	return float64(wanted) / time.Since(start).Seconds(), nil
}

// takeOne tries until it has a lease or ctx ends.
func (g *growth) takeOne(ctx context.Context) {
	for ctx.Err() == nil {
		if lease, err := g.target.Acquire(ctx, g.lockRequest()); err == nil {
			g.mu.Lock()
			g.held = append(g.held, lease)
			g.mu.Unlock()
			return
		}
		g.failed.Add(1)
		bench.Sleep(ctx, growthRetry)
	}
}

// latencies are in milliseconds, in the order of the requests.
type latencies struct{ renew, acquire, pages []float64 }

func millisecondsSince(start time.Time) float64 { return time.Since(start).Seconds() * 1000 }

// probe sends one request at a time. The renewals are spread over all the leases.
func (g *growth) probe(ctx context.Context) (latencies, error) {
	ctx, cancel := context.WithTimeout(ctx, growthTimeout)
	defer cancel()
	var took latencies
	for i := range growthProbes {
		start := time.Now()
		if err := g.target.Renew(ctx, g.held[i*len(g.held)/growthProbes]); err != nil {
			return took, fmt.Errorf("renew: %w", err)
		}
		took.renew = append(took.renew, millisecondsSince(start))

		start = time.Now()
		lease, err := g.target.Acquire(ctx, g.lockRequest())
		if err != nil {
			return took, fmt.Errorf("acquire: %w", err)
		}
		took.acquire = append(took.acquire, millisecondsSince(start))
		if err := g.target.Release(ctx, lease); err != nil {
			return took, fmt.Errorf("release: %w", err)
		}
	}
	var cursor string
	for range growthPages {
		start := time.Now()
		next, err := g.listPage(ctx, cursor)
		if err != nil {
			return took, fmt.Errorf("list: %w", err)
		}
		took.pages, cursor = append(took.pages, millisecondsSince(start)), next
	}
	return took, nil
}

// listPage returns the next page's cursor, or "" after the last page.
func (g *growth) listPage(ctx context.Context, cursor string) (next string, err error) {
	path := fmt.Sprint("/locks?limit=", growthPageSize)
	if cursor != "" {
		path += "&cursor=" + url.QueryEscape(cursor)
	}
	var page struct {
		NextCursor string `json:"next_cursor"`
	}
	err = g.target.Replicas[0].Do(ctx, bench.Request{Method: http.MethodGet, Path: path}, func(status int, body []byte) error {
		if status != http.StatusOK {
			return fmt.Errorf("status %d: %.200s", status, body)
		}
		return json.Unmarshal(body, &page)
	})
	return page.NextCursor, err
}
