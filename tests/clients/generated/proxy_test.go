//go:build clients

package generated_test

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"sync/atomic"
	"testing"
)

// A fault changes a replica's answer on its way to the SDK. An error loses the
// answer, and cuts the connection.
type fault func(answer *http.Response) error

// behind puts the service behind a proxy with a fault. The proxy counts PUTs.
func (s service) behind(t *testing.T, f fault) (proxied service, puts *atomic.Int32) {
	puts = new(atomic.Int32)
	transport := new(http.Transport)
	proxy := httptest.NewServer(&httputil.ReverseProxy{
		Transport: transport,
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(&url.URL{Scheme: "http", Host: s.replica.Addr()})
			if r.In.Method == http.MethodPut {
				puts.Add(1)
			}
		},
		ModifyResponse: f,
		ErrorHandler:   func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
	})
	t.Cleanup(transport.CloseIdleConnections)
	t.Cleanup(proxy.Close)
	s.url = proxy.URL
	return s, puts
}

func isGrant(answer *http.Response) bool {
	return answer.Request.Method == http.MethodPut && answer.StatusCode == http.StatusOK
}

func loseGrant(answer *http.Response) error {
	if isGrant(answer) {
		return errors.New("the grant is lost")
	}
	return nil
}

// doubtGrant answers as a replica does whose grant ZooKeeper made but did not confirm.
func doubtGrant(answer *http.Response) error {
	if !isGrant(answer) {
		return nil
	}
	answer.StatusCode = http.StatusServiceUnavailable
	answer.Header.Set("Retry-After", "1")
	answer.Header.Set("Content-Type", "application/problem+json")
	return replace(answer, `(?s)^.*$`,
		`{"type":"about:blank","title":"Service Unavailable","status":503,"code":"unavailable","detail":"repeat it","request_id":"1"}`)
}

// addNovelties answers as a later zklock might: with a new field in every
// lease, holder, waiter, state, page and problem, a new mode and a new code.
func addNovelties(answer *http.Response) error {
	return errors.Join(
		replace(answer, `"(owner|state|locks|code)":`, `"novelty":{"a":[1,null]},$0`),
		replace(answer, `"mode":"exclusive"`, `"mode":"novel"`),
		replace(answer, `"code":"held"`, `"code":"novel"`),
	)
}

// hugeToken is 2^53 + 1, the first integer that a float64 cannot hold.
const hugeToken = "9007199254740993"

func enlargeToken(answer *http.Response) error {
	return replace(answer, `"token":\d+`, `"token":`+hugeToken)
}

func replace(answer *http.Response, pattern, with string) error {
	body, err := io.ReadAll(answer.Body)
	err = errors.Join(err, answer.Body.Close())
	answer.Body = io.NopCloser(bytes.NewReader(regexp.MustCompile(pattern).ReplaceAll(body, []byte(with))))
	answer.Header.Del("Content-Length")
	return err
}
