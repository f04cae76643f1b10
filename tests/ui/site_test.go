package ui_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"testing"

	"example.com/zklock/tests/harness"
)

// site is a replica behind a proxy that serves it only below a path prefix, so
// that any absolute link fails every test.
type site struct {
	*harness.Replica
	t    *testing.T
	url  string // ends in a slash
	hook atomic.Pointer[hook]
}

// A hook sees each request first, and reports whether it has answered.
type hook func(w http.ResponseWriter, r *http.Request) bool

func newSite(t *testing.T, replica *harness.Replica) *site {
	const prefix = "/ops/zk"
	s := &site{Replica: replica, t: t}
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: replica.Addr()})
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	server := httptest.NewServer(http.StripPrefix(prefix, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if h := s.hook.Load(); h == nil || !(*h)(w, r) {
			proxy.ServeHTTP(w, r)
		}
	})))
	t.Cleanup(server.Close)
	s.url = server.URL + prefix + "/"
	return s
}

func (s *site) intercept(h hook) { s.hook.Store(&h) }

func (s *site) hold(name, owner string) harness.Answer {
	s.t.Helper()
	return s.OK(s.t, harness.Acquire(name, harness.Claim{TTL: long, Owner: owner}))
}

// queue adds a waiter, who stays until it is granted or the test ends.
func (s *site) queue(name, owner string, place int) {
	s.t.Helper()
	go func() {
		_, _ = s.Do(s.t.Context(), harness.Acquire(name, harness.Claim{TTL: long, Owner: owner, Wait: long}))
	}()
	s.AwaitWaiters(s.t, name, place)
}
