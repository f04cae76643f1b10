package handlers_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"

	"example.com/zklock/handlers"
	"example.com/zklock/internal/keys"
	"example.com/zklock/internal/lock"
)

const postMany = "POST /locks"

// renewer is a Store for concurrent renewals. A lease's TTL is its token in
// seconds, and a few names fail in their own ways.
type renewer struct {
	handlers.Store
	calls atomic.Int64
	last  atomic.Pointer[lock.Renewal]
}

func (s *renewer) Renew(ctx context.Context, r lock.Renewal) (lock.Lease, error) {
	s.calls.Add(1)
	s.last.Store(&r)
	switch kind, _, _ := strings.Cut(string(r.Name), "/"); kind {
	case "gone":
		return lock.Lease{}, lock.Errorf(lock.NotHolder, "it expired")
	case "revoked":
		return lock.Lease{}, &lock.Error{Code: lock.NotHolder, Detail: "it was revoked", Revoked: true}
	case "shed":
		return lock.Lease{}, lock.Errorf(lock.Overloaded, "too busy")
	case "outage":
		return lock.Lease{}, errors.New("dial zk1.internal")
	case "panic":
		panic("boom")
	case "stall":
		<-ctx.Done()
		return lock.Lease{}, ctx.Err()
	}
	return lock.Lease{Holder: lock.Holder{Claim: lock.Claim{TTL: time.Duration(r.Token) * time.Second}}}, nil
}

type result struct {
	Status     int
	TTL        float64 `json:"ttl_seconds"`
	RenewAfter float64 `json:"renew_after_seconds"`
	Code       lock.Code
	Detail     string
	Revoked    bool
}

var renewedFor10 = result{Status: http.StatusOK, TTL: 10, RenewAfter: 3}

func leases(entries ...string) string { return `{"leases":[` + strings.Join(entries, ",") + `]}` }

func entry(name string) string { return `{"name":"` + name + `","token":10}` }

// numbered is a body whose names differ.
func numbered(prefix string, count int) string {
	entries := make([]string, count)
	for i := range entries {
		entries[i] = entry(fmt.Sprintf("%s/%04d", prefix, i))
	}
	return leases(entries...)
}

func results(t *testing.T, w *httptest.ResponseRecorder) []result {
	t.Helper()
	require.Equal(t, http.StatusOK, w.Code, w.Body.String())
	var body struct{ Results []result }
	require.NoError(t, json.Unmarshal(w.Body.Bytes(), &body))
	return body.Results
}

func TestOneBadEntryFailsNoOther(t *testing.T) {
	h := handlers.New(handlers.Config{Store: &renewer{}})
	for bad, want := range map[string]result{
		entry("gone"):                           {Status: 410, Code: lock.NotHolder, Detail: "it expired"},
		entry("revoked"):                        {Status: 410, Code: lock.NotHolder, Detail: "revoked", Revoked: true},
		entry("shed"):                           {Status: 429, Code: lock.Overloaded, Detail: "too busy"},
		entry("outage"):                         {Status: 503, Code: lock.Unavailable, Detail: "did not confirm"},
		entry("panic"):                          {Status: 503, Code: lock.Unavailable, Detail: "the replica failed"},
		entry(""):                               invalidEntry("name is missing or empty"),
		entry("a//b"):                           invalidEntry("segment"),
		entry(`a\u0000`):                        invalidEntry("control character"),
		entry(`a\ud800`):                        invalidEntry("surrogate"),
		entry(x(256)):                           invalidEntry("256 bytes long"),
		`{"name":7,"token":1}`:                  invalidEntry("name is a number"),
		`{"name":"a"}`:                          invalidEntry("token is missing"),
		`{"name":"a","token":null}`:             invalidEntry("token is missing"),
		`{"name":"a","token":0}`:                invalidEntry("digit for digit"),
		`{"name":"a","token":4.29497e+09}`:      invalidEntry("digit for digit"),
		`{"name":"a","token":[{"b":[]}]}`:       invalidEntry("token is an array"),
		`{"name":"a","token":1,"token":2}`:      invalidEntry("token appears twice in the entry"),
		`{"name":"a","token":1,"owner":{"":1}}`: invalidEntry(`unknown parameter "owner" in the entry`),
		`null`:                                  invalidEntry("the entry is null"),
		`["a",1]`:                               invalidEntry("the entry is an array"),
	} {
		w := send(t, h, request(postMany, leases(entry("a"), bad, `{"token":"20","name":"b"}`)))
		got := results(t, w)
		require.Len(t, got, 3, bad)
		require.Contains(t, got[1].Detail, want.Detail, bad)
		want.Detail = got[1].Detail
		require.Equal(t, []result{renewedFor10, want, {Status: 200, TTL: 20, RenewAfter: 6}}, got, bad)
		require.NotRegexp(t, "zk1|boom", w.Body.String())
	}
}

func invalidEntry(detail string) result {
	return result{Status: http.StatusBadRequest, Code: lock.InvalidRequest, Detail: detail}
}

func TestABadBulkRequestRenewsNothing(t *testing.T) {
	store := &renewer{}
	h := handlers.New(handlers.Config{Store: store})
	for body, detail := range map[string]string{
		``:                             "leases is missing",
		`{"leases":null}`:              "leases is missing",
		`{"leases":{}}`:                "leases is an object",
		`{"lease":[]}`:                 "did you mean leases?",
		`leases=a`:                     "leases cannot go in the form body",
		`{"leases":[],"leases":[]}`:    "leases appears twice",
		`{"leases":[` + entry("a"):     "ends too soon",
		leases(entry("a"), ""):         "not valid JSON",
		leases(entry("a")) + "{}":      "goes on after",
		numbered("a", 1001):            "more than 1000 entries",
		leases(entry("a"), "\"\xff\""): "not UTF-8",
	} {
		require.Contains(t, requireProblem(t, send(t, h, request(postMany, body)), http.StatusBadRequest, lock.InvalidRequest), detail)
	}
	for _, length := range []int64{2<<20 + 1, -1} {
		r := request(postMany, leases(entry("a"))+strings.Repeat(" ", 2<<20))
		r.ContentLength = length
		require.Contains(t, requireProblem(t, send(t, h, r), http.StatusRequestEntityTooLarge, lock.TooLarge), "2097152 bytes")
	}
	require.JSONEq(t, `{"results":[]}`, send(t, h, request(postMany, leases())).Body.String())
	require.Zero(t, store.calls.Load())
}

func TestARepeatedLeaseIsRenewedOnce(t *testing.T) {
	store := &renewer{}
	body := leases(entry("café"), entry("gone"), entry(`cafe\u0301`), entry("gone"), `{"name":"café","token":20}`, entry("b"))
	gone := result{Status: http.StatusGone, Code: lock.NotHolder, Detail: "it expired"}
	want := []result{renewedFor10, gone, renewedFor10, gone, {Status: 200, TTL: 20, RenewAfter: 6}, renewedFor10}
	require.Equal(t, want, results(t, send(t, handlers.New(handlers.Config{Store: store}), request(postMany, body))))
	require.EqualValues(t, 4, store.calls.Load())
}

func TestTheLongestNamesFitWhenEveryByteIsEscaped(t *testing.T) {
	// On a real clock, a busy machine would use up the request's time.
	synctest.Test(t, func(t *testing.T) {
		store := &renewer{}
		h := handlers.New(handlers.Config{Store: store})
		var body bytes.Buffer
		require.NoError(t, json.Indent(&body, []byte(numbered(strings.Repeat(`\u003c`, 250), 1000)), "", "    "))
		// More than the pools hold at once, so each request must give its share back.
		for i := range 10 {
			r := request(postMany, body.String())
			if i%2 == 1 {
				r.ContentLength = -1
			}
			got := results(t, send(t, h, r))
			require.Len(t, got, 1000)
			require.Equal(t, renewedFor10, got[999])
		}
		require.EqualValues(t, 10_000, store.calls.Load())
		require.Len(t, store.last.Load().Name, lock.MaxNameBytes)
	})
}

func TestAKeysRightsAreCheckedForEachEntry(t *testing.T) {
	store := &renewer{}
	cfg, key := withKey(t, handlers.Config{Store: store}, keys.Access{Principal: "p", Role: keys.Lock, Prefixes: []string{"ours/"}})
	got := results(t, send(t, handlers.New(cfg), request(postMany, leases(entry("theirs/a"), entry("ours/a"), entry("theirs/a")), "Authorization", key)))
	forbidden := result{Status: http.StatusForbidden, Code: lock.Forbidden, Detail: got[0].Detail}
	require.Equal(t, []result{forbidden, renewedFor10, forbidden}, got)
	require.EqualValues(t, 1, store.calls.Load())
	require.Equal(t, &lock.Renewal{Name: "ours/a", Token: 10, Principal: "p", Allowed: []string{"ours/"}}, store.last.Load())
}

func TestALargeBodyIsNotReadBeforeTheKeyIsChecked(t *testing.T) {
	cfg, key := withKey(t, handlers.Config{Store: &renewer{}}, keys.Access{Principal: "p", Role: keys.Read})
	for sent, status := range map[string]int{"Bearer wrong": http.StatusUnauthorized, key: http.StatusForbidden} {
		for _, line := range []string{put, postMany} {
			r := request(line, "", "Authorization", sent)
			r.Body = io.NopCloser(iotest.ErrReader(errors.New("a read would make this a 400")))
			r.ContentLength = 1 << 17
			w := send(t, handlers.New(cfg), r)
			require.Equal(t, status, w.Code)
			require.Equal(t, "close", w.Header().Get("Connection"))
		}
	}
}

func TestAnEntrys503IsLogged(t *testing.T) {
	var log bytes.Buffer
	h := handlers.New(handlers.Config{Store: &renewer{}, Log: zerolog.New(&log).Level(zerolog.InfoLevel)})
	send(t, h, request(postMany, leases(entry("a"), entry("gone"))))
	require.Empty(t, log.String())
	send(t, h, request(postMany, numbered("outage", 3)))
	require.Regexp(t, `^\{"level":"warn".*"status":200.*"cause":"dial zk1.internal".*\n$`, log.String())
	send(t, h, request(postMany, leases(entry("panic"), entry("outage"))))
	require.Regexp(t, `"level":"error".*"cause":"panic: boom","stack":`, log.String())
}

// twoPrincipals returns a handler, and the header values of two keys for it.
func twoPrincipals(t *testing.T, store handlers.Store) (h http.Handler, greedy, modest string) {
	greedy, first := keys.Generate(keys.Access{Principal: "greedy", Role: keys.Lock})
	modest, second := keys.Generate(keys.Access{Principal: "modest", Role: keys.Lock})
	set, err := keys.Parse([]byte(first.String() + "\n" + second.String()))
	require.NoError(t, err)
	return handlers.New(handlers.Config{Store: store, Keys: &keyring{set: set}}), "Bearer " + greedy, "Bearer " + modest
}

func TestStalledEntriesAreBoundedAndKeepNoOtherPrincipalOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := &renewer{}
		h, greedy, modest := twoPrincipals(t, store)
		var crowd sync.WaitGroup
		answers := make([]*httptest.ResponseRecorder, 2)
		for i := range answers {
			answers[i] = httptest.NewRecorder()
			crowd.Go(func() { h.ServeHTTP(answers[i], request(postMany, numbered("stall", 1000), "Authorization", greedy)) })
			synctest.Wait()
		}
		require.EqualValues(t, 1000, store.calls.Load())
		start := time.Now()
		require.Equal(t, renewedFor10, results(t, send(t, h, request(postMany, numbered("a", 1000), "Authorization", modest)))[999])
		require.Zero(t, time.Since(start))

		crowd.Wait()
		require.Equal(t, 4500*ms, time.Since(start))
		require.Equal(t, lock.Unavailable, results(t, answers[0])[999].Code)
		require.Equal(t, lock.Overloaded, results(t, answers[1])[0].Code)
		require.Equal(t, renewedFor10, results(t, send(t, h, request(postMany, numbered("a", 1000), "Authorization", greedy)))[999])
	})
}

func TestUnansweredEntriesAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := &renewer{}
		h := handlers.New(handlers.Config{Store: store})
		oneStalls := strings.Replace(numbered("a", 1000), "a/0000", "stall", 1)
		var crowd sync.WaitGroup
		for range 8 {
			crowd.Go(func() { h.ServeHTTP(httptest.NewRecorder(), request(postMany, oneStalls)) })
		}
		synctest.Wait()
		requireProblem(t, send(t, h, request(postMany, oneStalls)), http.StatusTooManyRequests, lock.Overloaded)
		crowd.Wait()
		require.EqualValues(t, 8000, store.calls.Load())
	})
}
