package ui_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/zklock/internal/keys"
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
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	s.url = server.URL + prefix + "/"
	return s
}

func (s *site) intercept(h hook) { s.hook.Store(&h) }

// fail answers 502 to requests whose path begins so, until mend.
func (s *site) fail(path string) {
	s.intercept(func(w http.ResponseWriter, r *http.Request) bool {
		failing := strings.HasPrefix(r.URL.Path, path)
		if failing {
			w.WriteHeader(http.StatusBadGateway)
		}
		return failing
	})
}

// hang never answers requests whose path begins so, until mend.
func (s *site) hang(path string) {
	s.intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		hanging := strings.HasPrefix(r.URL.Path, path)
		if hanging {
			<-r.Context().Done()
		}
		return hanging
	})
}

func (s *site) mend() { s.hook.Store(nil) }

// as sends a request with an API key.
func (s *site) as(key string, r harness.Request) harness.Answer {
	s.t.Helper()
	return s.OK(s.t, r.With("Authorization", "Bearer "+key))
}

// holdMany takes the locks PREFIX00, PREFIX01 and so on.
func (s *site) holdMany(prefix string, count int) (names []string) {
	s.t.Helper()
	for i := range count {
		names = append(names, fmt.Sprintf("%s%02d", prefix, i))
	}
	s.AllOK(s.t, count, func(i int) harness.Request {
		return harness.Acquire(names[i], harness.Claim{TTL: long, Owner: "worker"})
	})
	return names
}

func (s *site) hold(name, owner string) harness.Answer {
	s.t.Helper()
	return s.OK(s.t, harness.Acquire(name, harness.Claim{TTL: long, Owner: owner}))
}

// queue adds a waiter, who stays until it is granted or the test ends.
func (s *site) queue(name, owner string, place int) {
	s.t.Helper()
	s.startWaiting(name, harness.Claim{TTL: long, Owner: owner})
	s.AwaitWaiters(s.t, name, place)
}

// startWaiting is queue, for any claim, and returns before the waiter has its place.
func (s *site) startWaiting(name string, claim harness.Claim) {
	claim.Wait = long
	go func() { _, _ = s.Do(s.t.Context(), harness.Acquire(name, claim)) }()
}

// keyRing is the lines of a keys file.
type keyRing struct{ lines string }

// add returns a new key. Without prefixes, it covers every name.
func (k *keyRing) add(principal string, role keys.Role, prefixes ...string) string {
	return k.addAccess(keys.Access{Principal: principal, Role: role, Prefixes: prefixes})
}

func (k *keyRing) addAccess(access keys.Access) string {
	key, entry := keys.Generate(access)
	k.lines += entry.String() + "\n"
	return key
}

func (k *keyRing) launch(t *testing.T, root string, flags ...string) *harness.Replica {
	t.Helper()
	file := filepath.Join(t.TempDir(), "keys")
	require.NoError(t, os.WriteFile(file, []byte(k.lines), 0o600))
	return launch(t, root, append([]string{"--keys", file}, flags...)...)
}
