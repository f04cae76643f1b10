package client

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/zklock/internal/clock"
)

// call is a request as the fake service saw it.
type call struct {
	*http.Request
	nth  int           // among those with its method, from 1
	at   time.Duration // since the test began
	wait time.Duration
	keep time.Duration
	ttl  time.Duration

	token  int64     // of a renewal
	leases []LeaseID // of a renewal of many
}

func (c call) key() string { return c.Header.Get("Idempotency-Key") }

// hang is a replica that never answers.
func (c call) hang() *http.Response {
	<-c.Context().Done()
	return nil
}

// after is a replica that answers slowly.
func (c call) after(d time.Duration, answer *http.Response) *http.Response {
	if clock.Sleep(c.Context(), d) != nil {
		return nil
	}
	return answer
}

type handler func(call) *http.Response

// fake times answers as no real service can be made to, on synctest's clock.
// Unless a test says otherwise, every request succeeds at once.
type fake struct {
	*Client
	put, post, del, get handler
	began               time.Time
	suspended           atomic.Int64

	mu    sync.Mutex
	calls map[string][]call
}

func withFake(t *testing.T, replicas int, test func(t *testing.T, f *fake)) {
	defer func() { bootClock = clock.Boot }() // Only then has a renewal that a release cut short ended.
	synctest.Test(t, func(t *testing.T) {
		f := &fake{began: time.Now(), calls: map[string][]call{}}
		f.put = func(c call) *http.Response { return granted(c.nth, 0, false) }
		f.post = func(call) *http.Response { return granted(1, 0, false) }
		f.del = func(call) *http.Response { return reply(204, "") }
		f.get = func(call) *http.Response { return reply(200, "{}") }
		bootClock = func() time.Duration { return f.now() + time.Duration(f.suspended.Load()) }

		var err error
		f.Client, err = New(Config{URLs: []string{"http://a", "http://b", "http://c"}[:replicas], HTTPClient: &http.Client{Transport: f}})
		require.NoError(t, err)
		test(t, f)
	})
}

func (f *fake) now() time.Duration { return time.Since(f.began) }

func (f *fake) seen(method string) []call {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.calls[method]
}

func (f *fake) RoundTrip(r *http.Request) (*http.Response, error) {
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	var body struct {
		Wait float64 `json:"wait_seconds"`
		Keep float64 `json:"keep_place_seconds"`
		TTL  float64 `json:"ttl_seconds"`

		Token  int64
		Leases []LeaseID
	}
	_ = json.NewDecoder(r.Body).Decode(&body) // some requests have none
	f.mu.Lock()
	c := call{r, len(f.calls[r.Method]) + 1, f.now(), seconds(body.Wait), seconds(body.Keep), seconds(body.TTL), body.Token, body.Leases}
	f.calls[r.Method] = append(f.calls[r.Method], c)
	f.mu.Unlock()

	if answer := map[string]handler{"PUT": f.put, "POST": f.post, "DELETE": f.del, "GET": f.get}[r.Method](c); answer != nil {
		return answer, nil
	}
	return nil, io.ErrUnexpectedEOF
}

func (f *fake) acquire(t *testing.T, opts Options) *Lock {
	t.Helper()
	l, err := f.Acquire(t.Context(), "x", opts)
	require.NoError(t, err)
	t.Cleanup(func() { _ = l.Release(context.Background()) })
	return l
}

func reply(status int, body string) *http.Response {
	return &http.Response{StatusCode: status, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(body))}
}

// granted is a lease of 10s.
func granted(token int, waited time.Duration, replayed bool) *http.Response {
	return reply(200, fmt.Sprintf(`{"name":"x","token":%d,"ttl_seconds":10,"renew_after_seconds":3,"waited_seconds":%g,"replayed":%t}`,
		token, waited.Seconds(), replayed))
}

// renewed is a lease of token 1.
func renewed(ttl time.Duration) *http.Response {
	return reply(200, fmt.Sprintf(`{"name":"x","token":1,"ttl_seconds":%g,"renew_after_seconds":%g}`, ttl.Seconds(), ttl.Seconds()*0.3))
}

func revoked() *http.Response { return reply(410, `{"code":"not_holder","revoked":true}`) }

func refused(status int, code, retryAfter string) *http.Response {
	answer := reply(status, fmt.Sprintf(`{"code":%q,"detail":"refused"}`, code))
	answer.Header.Set("Retry-After", retryAfter)
	return answer
}
