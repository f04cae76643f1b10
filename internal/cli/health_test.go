package cli

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestHealthURL(t *testing.T) {
	for _, c := range []struct{ urls, listen, want string }{
		{"", "", "http://127.0.0.1:8080"},
		{"", ":9000", "http://127.0.0.1:9000"},
		{"", "0.0.0.0:9000", "http://127.0.0.1:9000"},
		{"", "[::]:9000", "http://127.0.0.1:9000"},
		{"", "[::1]:9000,:9001", "http://[::1]:9000"},
		{"https://a.test/zklock, http://b.test", ":9000", "https://a.test/zklock"},
	} {
		got, err := healthURL(c.urls, c.listen)
		require.NoError(t, err)
		require.Equal(t, c.want, got.String())
	}
}

func TestHealthExitStatus(t *testing.T) {
	mux := http.NewServeMux()
	mux.HandleFunc("/healthz", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("/readyz", func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, `{"detail":"no quorum"}`, http.StatusServiceUnavailable)
	})
	mux.HandleFunc("/well/readyz", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("/silent/readyz", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	mux.Handle("/moved/readyz", http.RedirectHandler("/healthz", http.StatusFound))
	replica := httptest.NewServer(mux)
	defer replica.Close()
	listen := replica.Listener.Addr().String()

	for _, c := range []struct {
		listen, args string
		status       int
		says         string
	}{
		{listen, "", 69, "no quorum"},
		{listen, "--live", 0, "is live"},
		{listen, "--url " + replica.URL + "/well/," + replica.URL, 0, "is ready"},
		{listen, "--url " + replica.URL + "/moved", 69, "302"},
		{listen, "--url " + replica.URL + "/silent --timeout 50ms", 69, "deadline"},
		{listen, "--url " + listen, 64, "not an HTTP URL"},
		{listen, "--timeout 0s", 64, "--timeout"},
		{"127.0.0.1:0", "", 64, "give --url"},
	} {
		t.Setenv("ZKLOCK_URL", "")
		t.Setenv("ZKLOCK_LISTEN", c.listen)
		var out strings.Builder
		app := &App{Stdin: io.MultiReader(), Stdout: &out, Stderr: &out}
		require.Equal(t, c.status, app.Main(strings.Fields("health "+c.args)), "%s: %s", c.args, &out)
		require.Contains(t, out.String(), c.says)
	}
}
