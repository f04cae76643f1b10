//go:build unix

package production_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptrace"
	"os"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

// crowd sends requests that stay open until the test ends, and counts the answers. Like
// any caller, it repeats one that gets 503, as some do if so many join at once.
type crowd struct{ refused, others atomic.Int64 }

func (c *crowd) send(t *testing.T, caller *harness.Caller, count int, request func(i int) harness.Request) {
	var callers sync.WaitGroup
	ctx, cancel := context.WithCancel(t.Context())
	t.Cleanup(func() { cancel(); callers.Wait() })
	// A crowd that connected first and sent later would be a flood, and be cut off.
	unsent := make(chan struct{}, 8)
	for i := range count {
		callers.Go(func() {
			unsent <- struct{}{}
			sent := sync.OnceFunc(func() { <-unsent })
			defer sent()
			ctx := httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{WroteRequest: func(httptrace.WroteRequestInfo) { sent() }})
			answer, _ := caller.Do(ctx, request(i))
			for answer.Status == http.StatusServiceUnavailable {
				answer, _ = caller.Do(ctx, request(i))
			}
			if answer.Status == http.StatusTooManyRequests {
				c.refused.Add(1)
			} else {
				c.others.Add(1)
			}
		})
	}
}

// It is serial, because its crowd would slow the others.
func TestWaitersCannotUseUpTheDescriptors(t *testing.T) {
	const holders, waiters = 100, 1100
	log := newLogFile(t)
	p := startAfter(t, "ulimit -n 1024", log)
	grants := p.AllOK(t, holders, func(i int) harness.Request { return harness.Take(fmt.Sprint(i)) })
	var c crowd
	// A crowd that came faster than the replica could read it would be a flood, and be cut off.
	caller := p.Unchecked()
	for sent := int64(holders); sent <= waiters; sent += holders {
		c.send(t, caller, holders, func(i int) harness.Request {
			return harness.Acquire(fmt.Sprint(i), harness.Claim{Wait: harness.Long})
		})
		harness.Eventually(t, func() error {
			require.Zero(t, c.others.Load(), "waiters were cut off")
			answer, err := p.Do(t.Context(), harness.Get("/metrics")) // an idle connection may be displaced
			if err != nil {
				return err
			}
			return contains(string(answer.Body), fmt.Sprintf("\nzklock_waiters %d\n", sent-c.refused.Load()))
		})
	}
	require.Zero(t, c.others.Load())
	require.GreaterOrEqual(t, c.refused.Load(), int64(waiters-597))
	t.Logf("%d waiters got 429", c.refused.Load())

	p.AllOK(t, holders, func(i int) harness.Request { return grants[i].Renewal() })
	// A new TTL needs a new connection to ZooKeeper.
	p.OK(t, harness.Acquire("new", harness.Claim{TTL: 2 * harness.Long}))
	p.Stop(t)
	text, err := os.ReadFile(log.Name())
	require.NoError(t, err)
	require.Contains(t, string(text), `"max_connections":896,"max_waiters":597,"open_files":1024`)
	require.NotContains(t, string(text), "too many open files")
}

func TestLimitsFollowMemory(t *testing.T) {
	t.Parallel()
	p := startAfter(t, "export GOMEMLIMIT=100MiB", newLogFile(t))
	require.Equal(t, 460, metric(t, p.Caller, "zklock_http_connections_max"))
	require.Equal(t, 306, metric(t, p.Caller, "zklock_waiters_max"))
	work(t, p, 1)
}

func TestHalfSentRequestsAreNotBusy(t *testing.T) {
	t.Parallel()
	// Waits may make 6 connections busy, and grants 9.
	replica := start(t, harness.NewRoot(), "--max-waiters", "3", "--max-connections", "12", "--request-timeout", "5m")
	for range 10 {
		conn := dial(t, replica.Addr(), "PUT /locks/a HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\nContent-Length: 1\r\n\r\n")
		require.Equal(t, http.StatusContinue, readStatus(t, conn))
	}
	replica.OK(t, harness.Acquire("a", harness.Claim{Wait: harness.Long}))
}
