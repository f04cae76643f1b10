//go:build unix

package production_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

const evicted = "zklock_http_connections_evicted_total"

// halfRequests are ways to keep a connection and never finish with it. Only the last ones have the key.
func halfRequests(key apiKey) []string {
	const put = "PUT /locks/a HTTP/1.1\r\nHost: localhost\r\n"
	keyed := put + "Authorization: Bearer " + string(key) + "\r\n"
	return []string{
		"",
		put,
		"POST /locks/a HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n{",
		healthCheck + put,
		keyed + "Content-Length: 9\r\n\r\n{",
		keyed + "Content-Length: 262144\r\n\r\n" + strings.Repeat(" ", 17<<10),
		keyed + "\r\n" + put,
	}
}

// flood adds callers that each send one of the texts, and begin again when they are cut off.
func flood(load *harness.Load, addr string, callers int, texts ...string) {
	for i := range callers {
		load.Repeat(func(ctx context.Context) {
			defer time.Sleep(100 * time.Millisecond) // This leaves the machine to the replica.
			conn, err := new(net.Dialer).DialContext(ctx, "tcp", addr)
			if err != nil {
				return
			}
			defer conn.Close()
			defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
			_, _ = io.WriteString(conn, texts[i%len(texts)]) // The read fails too.
			_, _ = io.Copy(io.Discard, conn)
		})
	}
}

// reach repeats a request that gets 503 or no answer, as on a slow machine. A 429 is an answer.
func reach(ctx context.Context, caller *harness.Caller, r harness.Request) (answer harness.Answer, err error) {
	err = harness.Poll(ctx, func() (err error) {
		if answer, err = caller.Do(ctx, r); err == nil && answer.Status == http.StatusServiceUnavailable {
			return errors.New(answer.String())
		}
		return err
	})
	return answer, err
}

func mustReach(t *testing.T, caller *harness.Caller, r harness.Request) harness.Answer {
	t.Helper()
	answer, err := reach(harness.Context(t), caller, r)
	require.NoError(t, err)
	return answer
}

// awaitEvictions returns once so many connections have given way.
func awaitEvictions(t *testing.T, caller *harness.Caller, least int) {
	t.Helper()
	harness.Eventually(t, func() error {
		if count := metricIn(t, mustReach(t, caller, harness.Get("/metrics")), evicted); count < least {
			return fmt.Errorf("%d connections have given way; want %d", count, least)
		}
		return nil
	})
}

// team is a principal that behaves well.
type team struct {
	name string
	key  apiKey
}

// keepLeases has the load renew some leases, each time on a new connection.
func (team team) keepLeases(t *testing.T, load *harness.Load, caller *harness.Caller, count int) (grants []harness.Answer) {
	t.Helper()
	for range count {
		claim := harness.Claim{TTL: time.Minute, Key: harness.NewKey()}
		grant := mustReach(t, caller, team.key.on(harness.Acquire(team.name+"/"+claim.Key, claim))).Want(t, http.StatusOK)
		load.Keep(func(ctx context.Context, r harness.Request) (harness.Answer, error) {
			return caller.Unchecked().Do(ctx, team.key.on(r).With("Connection", "close"))
		}, grant)
		grants = append(grants, grant)
	}
	return grants
}

// work renews the leases, takes a lock, and hands it to a waiter. It begins on new connections.
func (team team) work(t *testing.T, caller *harness.Caller, grants []harness.Answer) {
	t.Helper()
	caller = caller.Unchecked()
	ok := func(r harness.Request) harness.Answer {
		t.Helper()
		return mustReach(t, caller, team.key.on(r)).Want(t, http.StatusOK, http.StatusNoContent)
	}
	mustReach(t, caller.Unchecked(), harness.Get("/healthz")).Want(t, http.StatusOK)
	for _, grant := range grants {
		ok(grant.Renewal())
	}
	name := team.name + "/" + harness.NewKey()
	held, ctx := ok(harness.Take(name)), harness.Context(t)
	waited := make(chan harness.Answer, 1)
	go func() {
		answer, _ := reach(ctx, caller, team.key.on(harness.Acquire(name, harness.Claim{TTL: harness.Long, Wait: harness.Long, Key: harness.NewKey()})))
		waited <- answer // Its status shows a failure.
	}()
	harness.Eventually(t, func() error {
		if len(waited) == 0 && ok(harness.Inspect(name)).State.WaiterCount == 0 {
			return errors.New("the waiter has not arrived")
		}
		return nil
	})
	ok(held.Release().With("Idempotency-Key", harness.NewKey()))
	ok((<-waited).Want(t, http.StatusOK).Release().With("Idempotency-Key", harness.NewKey()))
}

// It is serial, because its flood would slow the others. The long timeout means that no
// connection leaves unless it is made to.
func TestAFloodOfHalfRequestsCostsNoLease(t *testing.T) {
	const callers = 2000
	file, log := filepath.Join(t.TempDir(), "keys"), newLogFile(t)
	good, bad := team{"good", keygen(t, file, "good", "--prefix", "*")}, keygen(t, file, "bad", "--prefix", "*")
	p := startAfter(t, "export GOMEMLIMIT=128MiB", log, "--keys", file, "--request-timeout", "5m")
	load := harness.NewLoad(t)
	grants := good.keepLeases(t, load, p.Caller, 20)

	flood(load, p.Addr(), callers, halfRequests(bad)...)
	awaitEvictions(t, p.Caller, callers)
	good.work(t, p.Caller, grants)
	require.LessOrEqual(t, metricIn(t, mustReach(t, p.Caller, harness.Get("/metrics")), "zklock_http_connections"), 819)
	load.Stop()
	require.Empty(t, load.Losses())
	p.Stop(t)
	text, err := os.ReadFile(log.Name())
	require.NoError(t, err)
	require.Contains(t, string(text), "closed a connection to admit a new one")
}

func TestHalfHandshakesGiveWay(t *testing.T) {
	t.Parallel()
	pair, server := filepath.Join(t.TempDir(), "pair"), harness.NewIdentity(t, "server")
	write(t, pair, server.Cert+server.Key)
	replica := cluster.Launch(t, harness.ReplicaSpec{Root: harness.NewRoot(), Flags: []string{
		"--tls-cert", pair, "--tls-key", pair, "--max-connections", "4", "--request-timeout", "5m",
	}})
	awaitTLS(t, "https://"+replica.Addr()+"/readyz", server, harness.Identity{})
	const halfHello = "\x16\x03\x01\x02\x00\x01"
	for range 6 {
		dial(t, replica.Addr(), halfHello)
	}
	require.Regexp(t, `\n`+evicted+` [3-9]\n`, awaitTLS(t, "https://"+replica.Addr()+"/metrics", server, harness.Identity{}))
}
