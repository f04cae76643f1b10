//go:build clients && unix

package conformance

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"example.com/zklock/tests/harness"
)

// The methods of the lock routes, by what they do.
const (
	acquire = http.MethodPut
	renew   = http.MethodPost
	release = http.MethodDelete
	inspect = http.MethodGet
)

// upstream reuses no connection, so it never repeats a request by itself.
var upstream = &http.Transport{DisableKeepAlives: true}

// proxy is an HTTP proxy in front of one replica. It records each request, and
// lets a fault decide what becomes of it.
type proxy struct {
	server  *httptest.Server
	replica string

	mu      sync.Mutex
	fault   fault
	records []record
}

// record is a request as the client sent it.
type record struct {
	method, target, key string
	body                []byte
	nth                 int       // among the requests with this method, from 1
	connected           time.Time // when its connection was opened
	arrived             time.Time
	answer              *answer // the replica's first, even if the client never got it
}

type answer struct {
	status int
	header http.Header
	body   []byte
}

// exchange is a request on its way through a proxy. A fault may change its
// target and body, which leaves the proxy's record as it is.
type exchange struct {
	record
	ctx    context.Context // ends when the client hangs up
	header http.Header
	proxy  *proxy
	index  int // in the proxy's records
}

// A fault returns the answer for the client, or nil to close the connection.
type fault func(*exchange) *answer

type connectedKey struct{}

func startProxy(t *testing.T, replica *harness.Replica) *proxy {
	p := &proxy{replica: replica.Addr(), fault: forward}
	p.server = httptest.NewUnstartedServer(p)
	p.server.Config.BaseContext = func(net.Listener) context.Context { return t.Context() }
	p.server.Config.ConnContext = func(ctx context.Context, _ net.Conn) context.Context {
		return context.WithValue(ctx, connectedKey{}, time.Now())
	}
	p.server.Start()
	t.Cleanup(func() {
		p.server.Close()
		if t.Failed() {
			t.Log(p.report())
		}
	})
	return p
}

// inject applies a fault to the requests that arrive from now on.
func (p *proxy) inject(f fault) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.fault = f
}

// cut closes every open connection, with the requests that are under way.
func (p *proxy) cut() { p.server.CloseClientConnections() }

// requests returns the record of one method, in the order of arrival.
func (p *proxy) requests(method string) []record {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(p.records), func(r record) bool { return r.method != method })
}

// answered returns the requests to which the replica gave this status.
func (p *proxy) answered(method string, status int) []record {
	return slices.DeleteFunc(p.requests(method), func(r record) bool { return r.answer == nil || r.answer.status != status })
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	x, fault := p.admit(r, body)
	a := fault(x)
	if a == nil {
		panic(http.ErrAbortHandler)
	}
	maps.Copy(w.Header(), a.header)
	w.Header().Del("Content-Length") // A fault may have changed the body.
	w.WriteHeader(a.status)
	_, _ = w.Write(a.body) // The client may have hung up.
}

func (p *proxy) admit(r *http.Request, body []byte) (*exchange, fault) {
	p.mu.Lock()
	defer p.mu.Unlock()
	entry := record{
		method: r.Method, target: r.RequestURI, key: r.Header.Get("Idempotency-Key"), body: body,
		nth: 1, connected: r.Context().Value(connectedKey{}).(time.Time), arrived: time.Now(),
	}
	for _, earlier := range p.records {
		if earlier.method == r.Method {
			entry.nth++
		}
	}
	p.records = append(p.records, entry)
	return &exchange{record: entry, ctx: r.Context(), header: r.Header, proxy: p, index: len(p.records) - 1}, p.fault
}

// forward is the absence of a fault: it returns the replica's answer.
func forward(x *exchange) *answer {
	p := x.proxy
	a, err := x.roundTrip()
	if x.ctx.Err() != nil && err != nil {
		return nil
	} else if err != nil {
		return &answer{status: http.StatusBadGateway, body: []byte("<h1>Bad Gateway</h1>")}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if entry := &p.records[x.index]; entry.answer == nil {
		entry.answer = new(*a)
	}
	return a
}

func (x *exchange) roundTrip() (*answer, error) {
	request, err := http.NewRequestWithContext(x.ctx, x.method, "http://"+x.proxy.replica+x.target, bytes.NewReader(x.body))
	if err != nil {
		return nil, err
	}
	request.Header = x.header
	response, err := upstream.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return &answer{status: response.StatusCode, header: response.Header, body: body}, err
}

// report shows the last requests, for a test that has failed.
func (p *proxy) report() string {
	const shown = 40
	p.mu.Lock()
	defer p.mu.Unlock()
	var text strings.Builder
	fmt.Fprintf(&text, "the proxy for %s got %d requests:", p.replica, len(p.records))
	for _, r := range p.records[max(0, len(p.records)-shown):] {
		fmt.Fprintf(&text, "\n%s %s %s key=%q %s", r.arrived.Format("15:04:05.000"), r.method, r.target, r.key, r.body)
		if r.answer != nil {
			fmt.Fprintf(&text, "; the replica said %d", r.answer.status)
		}
	}
	return text.String()
}
