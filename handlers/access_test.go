package handlers_test

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"

	"example.com/zklock/handlers"
	"example.com/zklock/internal/keys"
	"example.com/zklock/internal/lock"
)

// keyring has keys that a test can change while one request waits.
type keyring struct {
	set *keys.Set
	see func(*keys.Set)
}

func (k *keyring) Get() *keys.Set { return k.set }

func (k *keyring) Observe(see func(*keys.Set)) (stop func()) {
	k.see = see
	see(k.set)
	return func() { k.see = nil }
}

// withKey returns the configuration with one key, and that key's header value.
func withKey(t *testing.T, cfg handlers.Config, access keys.Access) (handlers.Config, string) {
	t.Helper()
	key, entry := keys.Generate(access)
	set, err := keys.Parse([]byte(entry.String()))
	require.NoError(t, err)
	cfg.Keys = &keyring{set: set}
	return cfg, "Bearer " + key
}

func TestEveryRouteWithEveryRoleInAndOutOfItsPrefix(t *testing.T) {
	routes := map[string]keys.Role{
		"PUT /locks/NAME": keys.Lock, "PUT /locks/NAME?wait_seconds=1": keys.Lock,
		"POST /locks/NAME?token=1": keys.Lock, "DELETE /locks/NAME?token=1": keys.Lock,
		"GET /locks/NAME": keys.Read, "HEAD /locks/NAME": keys.Read, "GET /locks/NAME?after=1&wait_seconds=1": keys.Read,
		"GET /history/NAME": keys.Read, "DELETE /locks/NAME?token=1&clear=true": keys.Lock,
	}
	inside := map[string]bool{
		"caf%C3%A9/a": true, "cafe%CC%81/a": true, "caf%C3%A9%2Fa": true, "cafe-1": true,
		"caf%C3%A9": false, "CAF%C3%89/a": false, "x/caf%C3%A9/a": false, "caf%C3%A9%252Fa": false,
	}
	for _, role := range []keys.Role{keys.Read, keys.Lock, keys.Admin} {
		store, prefixes := &recorder{}, []string{"café/", "cafe-"}
		cfg, key := withKey(t, handlers.Config{Store: store}, keys.Access{Principal: "p", Role: role, Prefixes: prefixes})
		h := handlers.New(cfg)
		for route, least := range routes {
			for name, covered := range inside {
				line, before := strings.Replace(route, "NAME", name, 1), store.calls
				requireProblem(t, send(t, h, request(line, "")), http.StatusUnauthorized, "unauthorized")
				w := send(t, h, request(line, "", "Authorization", key))
				if role >= least && covered {
					require.Less(t, w.Code, 300, "%s as %s", line, role)
					before++
				} else {
					requireProblem(t, w, http.StatusForbidden, lock.Forbidden)
				}
				require.Equal(t, before, store.calls, "%s as %s", line, role)
			}
		}
		for _, line := range []string{"GET /locks", "HEAD /locks", "GET /locks?prefix=other"} {
			store.list = lock.Query{}
			requireProblem(t, send(t, h, request(line, "")), http.StatusUnauthorized, "unauthorized")
			require.Equal(t, http.StatusOK, send(t, h, request(line, "", "Authorization", key)).Code)
			require.Equal(t, prefixes, store.list.Allowed)
		}
		for _, path := range []string{"/healthz", "/readyz", "/metrics", "/openapi.yaml"} {
			require.Equal(t, http.StatusOK, send(t, h, request("GET "+path, "")).Code, path)
			require.Equal(t, http.StatusOK, send(t, h, request("GET "+path, "", "Authorization", key)).Code, path)
		}
		require.Equal(t, role == keys.Admin, store.release.Admin)
	}
}

func TestBadCredentialsAreRefusedAndNeverRepeated(t *testing.T) {
	var log bytes.Buffer
	cfg, header := withKey(t, handlers.Config{Store: &recorder{}, Log: zerolog.New(&log)}, keys.Access{Principal: "p", Role: keys.Lock})
	h, key := handlers.New(cfg), strings.TrimPrefix(header, "Bearer ")
	for _, sent := range []string{"", "Bearer", "Bearer ", key, "Basic " + key, header + "x", header[:len(header)-1]} {
		w := send(t, h, request(put, "", "Authorization", sent))
		require.NotContains(t, requireProblem(t, w, http.StatusUnauthorized, "unauthorized"), key[:20])
		require.Contains(t, w.Header().Get("WWW-Authenticate"), "Bearer")
	}
	require.Equal(t, http.StatusOK, send(t, h, request(put, "", "Authorization", "bearer  "+key)).Code)
	require.NotContains(t, log.String(), key[:20])
}

func TestOtherSitesCannotUseABrowser(t *testing.T) {
	store := &recorder{}
	h := handlers.New(handlers.Config{Store: store, Hosts: &handlers.Hosts{Others: []string{"locks.test"}}})
	try := func(allowed bool, line, host string, header ...string) {
		t.Helper()
		r, before := request(line, "", header...), store.calls
		r.Host = host
		if w := send(t, h, r); !allowed {
			requireProblem(t, w, http.StatusForbidden, lock.Forbidden)
		}
		require.Equal(t, allowed, store.calls > before, "%s to %s with %v", line, host, header)
	}
	for _, line := range []string{put, "POST /locks/a?token=1", "DELETE /locks/a?token=1"} {
		try(true, line, "localhost:8080")
		try(true, line, "localhost:8080", "Sec-Fetch-Site", "same-origin", "Origin", "http://localhost:8080")
		try(true, line, "localhost:8080", "Origin", "http://localhost:8080")
		try(false, line, "localhost:8080", "Sec-Fetch-Site", "cross-site")
		try(false, line, "localhost:8080", "Sec-Fetch-Site", "same-site")
		try(false, line, "localhost:8080", "Origin", "http://localhost:3000")
		try(false, line, "localhost:8080", "Origin", "null")
	}
	for host, allowed := range map[string]bool{
		"LOCALHOST.": true, "a.localhost:1": true, "127.0.0.1:8080": true, "[::1]:8080": true, "[::1]": true, "Locks.Test:443": true, "": true,
		"other.test": false, "localhost.other.test": false, "127.0.0.1.other.test": false, "notlocalhost": false, "a.locks.test": false,
	} {
		try(allowed, "GET /locks", host, "Sec-Fetch-Site", "same-origin")
		try(allowed, put, host, "Sec-Fetch-Site", "same-origin")
	}
	w := send(t, h, request("OPTIONS http://localhost/locks/a", "", "Origin", "http://other.test", "Access-Control-Request-Method", "PUT"))
	require.Empty(t, w.Header().Get("Access-Control-Allow-Origin"))
}

func TestAReplicaThatKnowsNoNameRefusesOnlyABrowsersWrites(t *testing.T) {
	store := &recorder{}
	h := handlers.New(handlers.Config{Store: store, Hosts: &handlers.Hosts{OnlyBrowserWrites: true}})
	for _, line := range []string{"PUT http://HOST/locks/a", "POST http://HOST/locks/a?token=1", "DELETE http://HOST/locks/a?token=1"} {
		named, numbered := strings.Replace(line, "HOST", "rebound.test:8080", 1), strings.Replace(line, "HOST", "192.0.2.1", 1)
		before := store.calls
		// Over plain HTTP a browser sends Origin alone.
		for _, header := range [][]string{{"Origin", "http://rebound.test:8080"}, {"Origin", "null"}, {"Sec-Fetch-Site", "same-origin"}} {
			detail := requireProblem(t, send(t, h, request(named, "", header...)), http.StatusForbidden, lock.Forbidden)
			require.Contains(t, detail, "--allowed-hosts")
		}
		require.Equal(t, before, store.calls)
		send(t, h, request(named, ""))
		send(t, h, request(named, "", "Sec-Fetch-Mode", "cors")) // Node's fetch
		send(t, h, request(numbered, "", "Origin", "http://192.0.2.1"))
		require.Equal(t, before+3, store.calls, line)
	}
	require.Equal(t, http.StatusOK, send(t, h, request("GET http://rebound.test/locks", "", "Sec-Fetch-Site", "same-origin")).Code)
}

func TestAWatchShowsOnlyWhatItsKeyCoversAtTheEnd(t *testing.T) {
	key, entry := keys.Generate(keys.Access{Principal: "p", Role: keys.Read})
	parse := func() *keys.Set {
		set, err := keys.Parse([]byte(entry.String()))
		require.NoError(t, err)
		return set
	}
	ring := &keyring{set: parse()}
	held := lock.Holder{Token: 7, Claim: lock.Claim{Mode: lock.Exclusive, Names: []lock.Name{"mine/a", "secret"}}}
	store := &recorder{state: lock.State{Name: "mine/a", Holders: []lock.Holder{held}, HolderCount: 1}}
	store.hook = func(ctx context.Context) error {
		entry.Prefixes = []string{"mine/"}
		ring.set = parse()
		ring.see(ring.set)
		return ctx.Err()
	}
	w := send(t, handlers.New(handlers.Config{Store: store, Keys: ring}), request("GET /locks/mine/a?after=1&wait_seconds=9", "", "Authorization", "Bearer "+key))
	require.Contains(t, w.Body.String(), `"names":["mine/a"]`)
	require.Nil(t, ring.see, "the request still observes the keys")
}

func TestAdminReleaseOfUnknownOutcomeIsAudited(t *testing.T) {
	var log bytes.Buffer
	cfg, key := withKey(t, handlers.Config{Store: &recorder{err: errors.New("no reply")}, Log: zerolog.New(&log)},
		keys.Access{Principal: "ops", Role: keys.Admin})
	send(t, handlers.New(cfg), request("DELETE /locks/a?token=7", "", "Authorization", key))
	require.Contains(t, log.String(), `"event":"release_unconfirmed","name":"a","token":7,"principal":"ops"`)
}

func TestHangingUpIsNotCountedAsAnOutage(t *testing.T) {
	h := newHandler(t, &recorder{err: context.Canceled})
	ctx, hangUp := context.WithCancel(t.Context())
	hangUp()
	send(t, h, request(put, "").WithContext(ctx))
	scraped := send(t, h, request("GET /metrics", "")).Body.String()
	require.Contains(t, scraped, `zklock_requests_total{operation="acquire",result="canceled"} 1`)
	require.Contains(t, scraped, `zklock_requests_total{operation="acquire",result="unavailable"} 0`)
}

func TestAKeyNeedsEveryNameAndIsShownNoOther(t *testing.T) {
	held := lock.Holder{Token: 7, Claim: lock.Claim{Mode: lock.Exclusive, Names: []lock.Name{"mine/a", "secret"}}}
	state := lock.State{Name: "mine/a", Holders: []lock.Holder{held}, HolderCount: 1, Encoding: new(lock.Encoding)}
	store := &recorder{state: state, page: lock.Page{Locks: []lock.State{state}}}
	cfg, key := withKey(t, handlers.Config{Store: store}, keys.Access{Principal: "p", Role: keys.Admin, Prefixes: []string{"mine/"}})
	ask := func(line, body string) *httptest.ResponseRecorder {
		return send(t, handlers.New(cfg), request(line, body, "Authorization", key))
	}
	requireProblem(t, ask("PUT /locks/mine/a", `{"also":["secret"]}`), http.StatusForbidden, lock.Forbidden)
	require.Zero(t, store.calls)

	// Another caller's answer has filled the encoding that they share.
	require.Contains(t, send(t, newHandler(t, store), request("GET /locks/mine/a", "")).Body.String(), "secret")
	require.Contains(t, ask("GET /locks/mine/a", "").Body.String(), `"names":["mine/a"]`)
	require.Contains(t, ask("GET /locks", "").Body.String(), `"names":["mine/a"]`)
	store.err = &lock.Error{Code: lock.Held, Held: []lock.State{state}}
	require.Contains(t, ask("PUT /locks/mine/a", "").Body.String(), `"names":["mine/a"]`)

	store.err = nil
	for _, line := range []string{"POST /locks/mine/a?token=7", "DELETE /locks/mine/a?token=7", "DELETE /locks/mine/a?token=7&revoke=true"} {
		ask(line, "")
	}
	held.Principal = "p"
	for _, err := range []error{store.renew.Check(held), store.release.Check(held), store.revoke.Check(held)} {
		require.Equal(t, lock.Forbidden, lock.AsError(err).Code)
		require.NotContains(t, err.Error(), "secret")
	}
}

func TestTheReasonIsAuditedAndARepeatedReleaseIsNot(t *testing.T) {
	var log bytes.Buffer
	store := &recorder{lease: lock.Lease{Holder: holder}}
	h := handlers.New(handlers.Config{Store: store, Log: zerolog.New(&log).Level(zerolog.InfoLevel)})
	send(t, h, request("DELETE /locks/a?token=7&revoke=true&reason=stuck%0A%22since%22+noon", ""))
	require.Regexp(t, `"event":"revoke".*"reason":"stuck\\n\\"since\\" noon"`, log.String())

	store.lease = lock.Lease{}
	require.Equal(t, http.StatusNoContent, send(t, h, request("DELETE /locks/a?token=7", "", "Idempotency-Key", "k")).Code)
	require.Equal(t, "k", store.release.Key)
	require.NotContains(t, log.String(), `"event":"release"`)
}

func TestAKeyNeedsEveryChoiceAndBringsItsShare(t *testing.T) {
	store := &recorder{}
	cfg, key := withKey(t, handlers.Config{Store: store}, keys.Access{Principal: "p", Role: keys.Lock, Prefixes: []string{"a"}, Share: 0.25})
	h := handlers.New(cfg)
	requireProblem(t, send(t, h, request(put, `{"or":["a2","b"]}`, "Authorization", key)), http.StatusForbidden, lock.Forbidden)
	require.Equal(t, http.StatusOK, send(t, h, request(put, `{"or":["a2"]}`, "Authorization", key)).Code)
	require.Equal(t, lock.User{Principal: "p", Share: 0.25}, store.acquire.User())
}

func TestOnlyAnAdminSeesWhatOthersUse(t *testing.T) {
	store := &recorder{usage: lock.Usage{ByPrincipal: map[string]lock.Use{"other": {Leases: 2, Bytes: 900}}, MaxBytes: 5000, MaxWaiters: 9}}
	const own = `{"principal":"p","leases":0,"waiters":0,"bytes":0,"history_bytes":0,"share":0.25}`
	const other = `"leases":2,"waiters":0,"bytes":900,"history_bytes":0}`
	for role, principals := range map[keys.Role]string{keys.Read: own, keys.Lock: own, keys.Admin: `{"principal":"other",` + other + "," + own} {
		cfg, key := withKey(t, handlers.Config{Store: store}, keys.Access{Principal: "p", Role: role, Share: 0.25})
		h := handlers.New(cfg)
		requireProblem(t, send(t, h, request("GET /usage", "")), http.StatusUnauthorized, "unauthorized")
		require.JSONEq(t, `{"principals":[`+principals+`],"total":{`+other+`,"max_bytes":5000,"max_waiters":9}`,
			send(t, h, request("GET /usage", "", "Authorization", key)).Body.String())
	}
}

func TestAKeyIsToldWhatItConfers(t *testing.T) {
	cfg, key := withKey(t, handlers.Config{Store: &recorder{}}, keys.Access{Principal: "p", Role: keys.Read, Prefixes: []string{"a/", "b"}})
	h := handlers.New(cfg)
	requireProblem(t, send(t, h, request("GET /access", "")), http.StatusUnauthorized, "unauthorized")
	require.JSONEq(t, `{"principal":"p","role":"read","prefixes":["a/","b"]}`, send(t, h, request("GET /access", "", "Authorization", key)).Body.String())
	require.JSONEq(t, `{"principal":"","role":"lock"}`, send(t, newHandler(t, &recorder{}), request("GET /access", "")).Body.String())
}

func TestLaterHoldersAreShownOnlyWithinAKeysPrefixes(t *testing.T) {
	store := &recorder{}
	cfg, key := withKey(t, handlers.Config{Store: store}, keys.Access{Principal: "p", Role: keys.Read, Prefixes: []string{"a/"}})
	h := handlers.New(cfg)
	requireProblem(t, send(t, h, request("GET /holders/a/1", "")), http.StatusUnauthorized, "unauthorized")
	requireProblem(t, send(t, h, request("GET /holders/b", "", "Authorization", key)), http.StatusForbidden, lock.Forbidden)
	require.Equal(t, http.StatusOK, send(t, h, request("GET /holders/a/1?skip_holders=200&skip_waiters=100", "", "Authorization", key)).Code)
	require.Equal(t, lock.Name("a/1"), store.inspect)
	require.Equal(t, lock.Skip{Holders: 200, Waiters: 100}, store.skip)
}
