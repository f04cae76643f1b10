//go:build unix

package cli_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

// startProxy puts a proxy before the common replica, and returns its URL.
func startProxy(t *testing.T, serve func(w http.ResponseWriter, r *http.Request, forward http.Handler)) string {
	forward := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: replica.Addr()})
	forward.ErrorLog = log.New(io.Discard, "", 0)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { serve(w, r, forward) }))
	t.Cleanup(proxy.Close)
	return proxy.URL
}

func TestAWriterBehindAProxyThatCutsWaitsRunsBeforeLaterReaders(t *testing.T) {
	t.Parallel()
	var cuts atomic.Int32
	proxy := startProxy(t, func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		if r.Method == http.MethodGet { // The watch for a block must not count as a cut wait.
			forward.ServeHTTP(w, r)
			return
		}
		ctx, cancel := context.WithTimeout(r.Context(), 2*time.Second)
		defer cancel()
		answer := httptest.NewRecorder()
		forward.ServeHTTP(answer, r.WithContext(ctx))
		if ctx.Err() == nil {
			w.WriteHeader(answer.Code)
			_, _ = answer.Body.WriteTo(w)
			return
		}
		// Proxies cut in these two ways.
		if cuts.Add(1)%2 == 0 {
			panic(http.ErrAbortHandler)
		}
		w.WriteHeader(http.StatusGatewayTimeout)
	})
	read := harness.Acquire(lockName(t), harness.Claim{Mode: "shared", TTL: 10 * time.Minute, Wait: 10 * time.Minute})
	first := replica.OK(t, read)
	writer := run(t, `echo $ZKLOCK_TOKEN >token`, "--url", proxy, "--wait", "forever")
	awaitWaiter(t)

	var readers []func() harness.Answer
	for cut := range int32(3) {
		readers = append(readers, replica.Begin(t, read))
		replica.AwaitWaiters(t, lockName(t), 1+len(readers))
		harness.Eventually(t, func() error {
			if cuts.Load() <= cut {
				return fmt.Errorf("the proxy has made only %d cuts", cut)
			}
			return nil
		})
	}
	replica.OK(t, first.Release())
	writer.wantExit(0)
	for _, await := range readers {
		require.Greater(t, await().Want(t, http.StatusOK).Lease.Token, writer.number("token"))
	}
}

func TestAGoodJobSucceedsWhenAProxyRepeatsItsRelease(t *testing.T) {
	t.Parallel()
	var unheard atomic.Int32
	proxy := startProxy(t, func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		if r.Method == http.MethodDelete {
			answer := httptest.NewRecorder()
			forward.ServeHTTP(answer, r)
			unheard.CompareAndSwap(0, int32(answer.Code))
		}
		forward.ServeHTTP(w, r)
	})
	p := run(t, `true`, "--url", proxy, "--ttl", "10m")
	p.wantExit(0)
	require.Empty(t, p.Output(t))
	require.EqualValues(t, http.StatusNoContent, unheard.Load())
}
