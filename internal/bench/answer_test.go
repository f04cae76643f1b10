package bench

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEveryFramingOfAnAnswerIsRead(t *testing.T) {
	long := strings.Repeat("x", 5000)
	for name, test := range map[string]struct {
		answer, body string
		status, idle int
	}{
		"a length":     {"HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\nok", "ok", 200, 1},
		"no content":   {"HTTP/1.1 204 No Content\r\n\r\n", "", 204, 1},
		"chunks":       {"HTTP/1.1 429 Busy\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nno\r\n0\r\n\r\n", "no", 429, 1},
		"a long body":  {"HTTP/1.1 200 OK\r\nContent-Length: 5000\r\n\r\n" + long, long, 200, 1},
		"a last one":   {"HTTP/1.1 503 Gone\r\nConnection: close\r\nContent-Length: 2\r\n\r\nno", "no", 503, 0},
		"an older one": {"HTTP/1.0 200 OK\r\nContent-Length: 2\r\n\r\nok", "ok", 200, 0},
	} {
		t.Run(name, func(t *testing.T) {
			endpoint := canned(t, func(string) string { return test.answer })
			for range 2 {
				require.NoError(t, endpoint.Do(t.Context(), Request{Method: http.MethodGet, Path: "/"}, func(status int, body []byte) error {
					require.Equal(t, test.status, status)
					require.Equal(t, test.body, string(body))
					return nil
				}))
				require.Len(t, endpoint.idle[0], test.idle)
			}
		})
	}
}

func TestField(t *testing.T) {
	body := []byte(`{"owner":"\"token\":1,","token":7, "ID": "42","waited_seconds":0.25}`)
	for name, want := range map[string]string{"token": "7", "ID": "42", "waited_seconds": "0.25", "seconds": ""} {
		require.Equal(t, want, Field(body, name), name)
	}
	require.Empty(t, Field([]byte(`{"token":12`), "token"), "a number that was cut short")
}
