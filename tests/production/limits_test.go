package production_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

const healthCheck = "GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n"

// dial connects and sends some text.
func dial(t *testing.T, addr, text string) net.Conn {
	t.Helper()
	conn, err := net.Dial("tcp", addr)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	require.NoError(t, conn.SetDeadline(time.Now().Add(harness.Patience)))
	_, _ = io.WriteString(conn, text) // the replica may hang up first
	return conn
}

func readStatus(t *testing.T, conn net.Conn) int {
	t.Helper()
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	return response.StatusCode
}

// untilCutOff returns what the replica said before it hung up.
func untilCutOff(t *testing.T, conn net.Conn) string {
	t.Helper()
	said, err := io.ReadAll(conn)
	require.NotErrorIs(t, err, os.ErrDeadlineExceeded)
	return string(said)
}

func TestSlowAndOversizedCallersAreCutOff(t *testing.T) {
	t.Parallel()
	const put = "PUT /locks/a HTTP/1.1\r\nHost: localhost\r\n"
	replica := start(t, harness.NewRoot(), "--request-timeout", "2s")
	answers := map[net.Conn]string{}
	for text, answer := range map[string]string{
		"":                                 "",
		put:                                "",
		put + "Content-Length: 9\r\n\r\n{": "did not arrive",
		put + "Content-Length: 99999999999\r\n\r\n":                                         "too_large",
		put + "X: " + strings.Repeat("x", 32<<10) + "\r\n\r\n":                              "431",
		put + "Transfer-Encoding: chunked\r\n\r\nffffff\r\n" + strings.Repeat(" ", 257<<10): "too_large",
		"OPTIONS * HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n":                "did not arrive",
	} {
		answers[dial(t, replica.Addr(), text)] = answer
	}
	for conn, answer := range answers {
		require.Contains(t, untilCutOff(t, conn), answer)
	}

	for name, again := range map[string]string{
		"one that drips a header": "x",
		"one that never reads":    "\r\n\r\nGET /openapi.yaml HTTP/1.1\r\nHost: localhost\r\nX: x",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			conn := dial(t, replica.Addr(), "GET /healthz HTTP/1.1\r\nHost: localhost\r\nX: x")
			var err error
			for err == nil {
				time.Sleep(5 * time.Millisecond)
				_, err = io.WriteString(conn, again)
			}
			require.NotErrorIs(t, err, os.ErrDeadlineExceeded)
		})
	}
}

func TestConnectionsAreBounded(t *testing.T) {
	t.Parallel()
	const limit = 4
	replica := start(t, harness.NewRoot(), "--max-waiters", "1", "--max-connections", fmt.Sprint(limit), "--request-timeout", "5m")

	replica.OK(t, harness.Get("/healthz").With("Connection", "close")) // so that none is idle
	// Each is in the middle of a request, as the 100 shows.
	var stalled []net.Conn
	for range limit {
		conn := dial(t, replica.Addr(), "GET /healthz HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\nContent-Length: 1\r\n\r\n")
		require.Equal(t, http.StatusContinue, readStatus(t, conn))
		stalled = append(stalled, conn)
	}
	// The oldest has to make room. The others are unharmed.
	require.Equal(t, http.StatusOK, readStatus(t, dial(t, replica.Addr(), healthCheck)))
	require.Empty(t, untilCutOff(t, stalled[0]))
	for _, conn := range stalled[1:] {
		_, err := io.WriteString(conn, " ")
		require.NoError(t, err)
		require.Equal(t, http.StatusOK, readStatus(t, conn))
	}
}

func TestKeylessReplicaAnswersOnlyToItsOwnNames(t *testing.T) {
	t.Parallel()
	plain, proxied := start(t, harness.NewRoot()), start(t, harness.NewRoot(), "--allowed-hosts", "locks.test")
	status := func(replica *harness.Replica, host string) int {
		return readStatus(t, dial(t, replica.Addr(), "GET /locks HTTP/1.1\r\nHost: "+host+"\r\n\r\n"))
	}
	require.Equal(t, http.StatusOK, status(plain, "localhost:8080"))
	require.Equal(t, http.StatusForbidden, status(plain, "locks.test"))
	require.Equal(t, http.StatusOK, status(proxied, "locks.test"))
	require.Equal(t, http.StatusForbidden, status(proxied, "rebound.test"))
	plain.Send(t, harness.Take("a").With("Sec-Fetch-Site", "cross-site")).WantProblem(t, http.StatusForbidden, "forbidden")
	plain.WantFree(t, "a")
}
