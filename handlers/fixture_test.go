package handlers_test

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/stretchr/testify/require"

	"example.com/zklock/handlers"
	"example.com/zklock/internal/lock"
)

const specPath = "../openapi.yaml"

var granted = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

// received is what a store was asked; only one field is set by a request.
type received struct {
	acquire lock.Request
	renew   lock.Renewal
	release lock.Release
	revoke  lock.Release
	clear   lock.Release
	history lock.HistoryQuery
	inspect lock.Name
	skip    lock.Skip
	list    lock.Query
	after   string
}

// recorder is a Store that notes its arguments and gives prepared answers.
type recorder struct {
	received
	calls int
	lease lock.Lease
	state lock.State
	page  lock.Page
	holds lock.HistoryPage
	usage lock.Usage
	err   error
	hook  func(context.Context) error // if set, runs in place of returning err
}

func (s *recorder) called(ctx context.Context) error {
	s.calls++
	if s.hook != nil {
		return s.hook(ctx)
	}
	return s.err
}

func (s *recorder) Acquire(ctx context.Context, r lock.Request) (lock.Lease, error) {
	s.acquire = r
	return s.lease, s.called(ctx)
}

func (s *recorder) Renew(ctx context.Context, r lock.Renewal) (lock.Lease, error) {
	s.renew = r
	return s.lease, s.called(ctx)
}

func (s *recorder) Watch(ctx context.Context, _ lock.User, name lock.Name, after string, _ time.Time) (lock.State, error) {
	s.inspect, s.after = name, after
	return s.state, s.called(ctx)
}

func (s *recorder) Release(ctx context.Context, r lock.Release) (lock.Holder, error) {
	s.release = r
	return s.lease.Holder, s.called(ctx)
}

func (s *recorder) Revoke(ctx context.Context, r lock.Release) (lock.Holder, error) {
	s.revoke = r
	return s.lease.Holder, s.called(ctx)
}

func (s *recorder) Clear(ctx context.Context, r lock.Release) (lock.Holder, error) {
	s.clear = r
	return s.lease.Holder, s.called(ctx)
}

func (s *recorder) History(ctx context.Context, q lock.HistoryQuery) (lock.HistoryPage, error) {
	s.history = q
	return s.holds, s.called(ctx)
}

func (s *recorder) Inspect(ctx context.Context, name lock.Name) (lock.State, error) {
	s.inspect = name
	return s.state, s.called(ctx)
}

func (s *recorder) InspectPast(ctx context.Context, name lock.Name, skip lock.Skip) (lock.State, error) {
	s.skip = skip
	return s.Inspect(ctx, name)
}

func (s *recorder) List(ctx context.Context, q lock.Query) (lock.Page, error) {
	s.list = q
	return s.page, s.called(ctx)
}

func (s *recorder) Usage(ctx context.Context) (lock.Usage, error) { return s.usage, s.called(ctx) }

func (s *recorder) Ready(ctx context.Context) error { return s.called(ctx) }

var loadSpec = sync.OnceValues(func() (*openapi3.T, error) { return openapi3.NewLoader().LoadFromFile(specPath) })

func spec(t *testing.T) *openapi3.T {
	t.Helper()
	doc, err := loadSpec()
	require.NoError(t, err)
	return doc
}

func newHandler(t *testing.T, store *recorder) http.Handler {
	t.Helper()
	text, err := os.ReadFile(specPath)
	require.NoError(t, err)
	return handlers.New(handlers.Config{Store: store, Spec: text})
}

// request builds one from a line such as "PUT /locks/a", and header names and values.
func request(line, body string, header ...string) *http.Request {
	method, target, _ := strings.Cut(line, " ")
	r := httptest.NewRequestWithContext(context.Background(), method, target, strings.NewReader(body))
	for i := 0; i < len(header); i += 2 {
		r.Header.Add(header[i], header[i+1])
	}
	return r
}

// send serves r, and checks the answer against the OpenAPI document.
func send(t *testing.T, h http.Handler, r *http.Request) *httptest.ResponseRecorder {
	t.Helper()
	w := httptest.NewRecorder()
	h.ServeHTTP(w, r)
	require.Equal(t, "no-store", w.Header().Get("Cache-Control"))
	require.Equal(t, "nosniff", w.Header().Get("X-Content-Type-Options"))
	require.NotEmpty(t, w.Header().Get("X-Request-Id"))
	require.NoError(t, conforms(t, r, w))
	return w
}

func conforms(t *testing.T, r *http.Request, w *httptest.ResponseRecorder) error {
	t.Helper()
	doc, path := spec(t), r.URL.Path
	for _, prefix := range []string{"/locks/", "/history/", "/holders/"} {
		if strings.HasPrefix(path, prefix) {
			path = prefix + "{name}"
		}
	}
	op := doc.Paths.Value("/healthz").Get // its default response describes 404 and 405
	if item := doc.Paths.Value(path); item != nil && item.Operations()[r.Method] != nil {
		op = item.Operations()[r.Method]
		require.NotNil(t, op.Responses.Status(w.Code), "%s does not list status %d", op.OperationID, w.Code)
	}
	return openapi3filter.ValidateResponse(t.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: &openapi3filter.RequestValidationInput{Request: r, Route: &routers.Route{Spec: doc, Operation: op}},
		Status:                 w.Code,
		Header:                 w.Header(),
		Body:                   io.NopCloser(bytes.NewReader(w.Body.Bytes())),
		// The document is text to its callers, but the validator would parse it.
		Options: &openapi3filter.Options{IncludeResponseStatus: true, ExcludeResponseBody: path == "/openapi.yaml"},
	})
}

// requireProblem returns the problem's detail.
func requireProblem(t *testing.T, w *httptest.ResponseRecorder, status int, code lock.Code) string {
	t.Helper()
	require.Equal(t, status, w.Code, w.Body.String())
	require.Equal(t, "application/problem+json", w.Header().Get("Content-Type"))
	var p struct {
		Status    int
		Code      lock.Code
		Detail    string
		RequestID string `json:"request_id"`
	}
	require.NoError(t, json.Unmarshal(w.Body.Bytes(), &p))
	require.Equal(t, status, p.Status)
	require.Equal(t, code, p.Code, p.Detail)
	require.Equal(t, w.Header().Get("X-Request-Id"), p.RequestID)
	return p.Detail
}
