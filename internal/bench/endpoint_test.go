package bench

import (
	"bufio"
	"context"
	"net"
	"net/http"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// canned serves on loopback, and answers each request with what answer returns.
func canned(t testing.TB, answer func(method string) string) *Endpoint {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	serve := func(c net.Conn) {
		defer c.Close()
		for in := bufio.NewReader(c); ; {
			request, err := http.ReadRequest(in)
			if err != nil || request.Body.Close() != nil {
				return
			}
			if _, err := c.Write([]byte(answer(request.Method))); err != nil {
				return
			}
		}
	}
	go func() {
		for c, err := listener.Accept(); err == nil; c, err = listener.Accept() {
			go serve(c)
		}
	}()
	endpoint, err := NewEndpoint(listener.Addr().String(), "", nil)
	require.NoError(t, err)
	t.Cleanup(func() {
		endpoint.Close()
		_ = listener.Close()
	})
	return endpoint
}

// BenchmarkJob shows what a job costs the generator. It includes the canned server.
func BenchmarkJob(b *testing.B) {
	const headers = "Cache-Control: no-store\r\nX-Content-Type-Options: nosniff\r\nX-Request-Id: 0123456789abcdef\r\nDate: Thu, 01 Jan 2026 00:00:00 GMT\r\n"
	const lease = `{"name":"bench-ABCDEFGH-1","token":4294967329,"mode":"exclusive","owner":"","metadata":{},"principal":"","ttl_seconds":10,` +
		`"acquired_at":"2026-01-01T00:00:00.000Z","renewed_at":"2026-01-01T00:00:00.000Z","expires_at":"2026-01-01T00:00:10.000Z",` +
		`"renew_after_seconds":3,"waited_seconds":0,"replayed":false}`
	answers := map[string]string{
		http.MethodPut:    "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\n" + headers + "Content-Length: " + strconv.Itoa(len(lease)) + "\r\n\r\n" + lease,
		http.MethodDelete: "HTTP/1.1 204 No Content\r\n" + headers + "\r\n",
	}
	target := &Zklock{Replicas: []*Endpoint{canned(b, func(method string) string { return answers[method] })}}
	r := &run{Config: Config{TTL: 10 * time.Second}, target: target, calls: context.Background()}
	b.ReportAllocs()
	for b.Loop() {
		if !r.job(r.calls, r.lockRequest(0, 0), time.Now()) {
			b.Fatal("the job failed")
		}
	}
}
