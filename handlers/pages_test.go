package handlers_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/zklock/internal/lock"
)

// pageRoutes are left out of openapi.yaml: they are for browsers, and would
// only add useless methods to generated clients.
func pageRoutes() (routes []string) {
	for _, path := range []string{"/", "/ui", "/ui/", "/docs", "/docs/", "/assets/*"} {
		routes = append(routes, "GET "+path, "HEAD "+path)
	}
	return routes
}

func browse(t *testing.T, target string, header ...string) *httptest.ResponseRecorder {
	t.Helper()
	w := httptest.NewRecorder()
	newHandler(t, &recorder{}).ServeHTTP(w, request("GET "+target, "", append(header, "Accept", "text/html")...))
	return w
}

func TestPagesHaveAStrictPolicy(t *testing.T) {
	for _, target := range []string{"/ui?prefix=a", "/docs"} {
		w := browse(t, target)
		require.Equal(t, http.StatusOK, w.Code)
		require.Equal(t, "text/html; charset=utf-8", w.Header().Get("Content-Type"))
		policy := w.Header().Get("Content-Security-Policy")
		require.Contains(t, policy, "default-src 'none'; script-src 'self';")
		require.Contains(t, policy, "frame-ancestors 'none'")
		require.NotContains(t, policy, "unsafe")
	}
}

func TestRedirectsAreRelative(t *testing.T) {
	for from, to := range map[string]string{"/": "ui", "/ui/?prefix=a": "../ui?prefix=a", "/docs/": "../docs"} {
		w := browse(t, from)
		require.Equal(t, http.StatusFound, w.Code)
		require.Equal(t, to, w.Header().Get("Location"))
	}
}

func TestUnknownAssetsAreProblems(t *testing.T) {
	for _, target := range []string{"/assets/", "/assets/nothing.js", "/assets/../ui.html"} {
		requireProblem(t, browse(t, target), http.StatusNotFound, lock.Code("not_found"))
	}
}

func TestAssetsAreCompressedOnRequestAndRevalidated(t *testing.T) {
	const target = "/assets/swagger-ui.css"
	plain := browse(t, target)
	require.Contains(t, plain.Body.String(), ".swagger-ui")
	for offer, want := range map[string]string{"br, gzip": "gzip", "gzip; q=0.5": "gzip", "gzip;q=0": "", "br": ""} {
		w := browse(t, target, "Accept-Encoding", offer)
		require.Equal(t, want, w.Header().Get("Content-Encoding"), offer)
		require.Equal(t, want == "gzip", w.Body.Len() < plain.Body.Len(), offer)
	}
	tag := plain.Header().Get("ETag")
	require.Equal(t, http.StatusNotModified, browse(t, target, "If-None-Match", tag).Code)
	require.Equal(t, http.StatusOK, browse(t, "/ui", "If-None-Match", tag).Code)
}
