package cli

import (
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func invoke(args ...string) (status int, output string) {
	var out strings.Builder
	status = (&App{Stdout: &out, Stderr: &out}).Main(args)
	return status, out.String()
}

func certificateFile(t *testing.T, der []byte) string {
	path := filepath.Join(t.TempDir(), "cert.pem")
	require.NoError(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), 0o600))
	return path
}

func TestHealthOverTLS(t *testing.T) {
	replica := httptest.NewTLSServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer replica.Close()
	own, other := certificateFile(t, replica.Certificate().Raw), certificateFile(t, []byte("other"))
	t.Setenv("ZKLOCK_URL", "")
	t.Setenv("ZKLOCK_LISTEN", replica.Listener.Addr().String())
	for _, c := range []struct {
		cert   string
		args   []string
		status int
		says   string
	}{
		{own, nil, 0, "is ready"},
		{other, nil, 69, "not the one in ZKLOCK_TLS_CERT"},
		{os.DevNull, nil, 64, "has no certificate"},
		{own, []string{"--url", replica.URL}, 69, "certificate"},
		{other, []string{"--url", replica.URL, "--ca-file", own}, 0, "is ready"},
	} {
		t.Setenv("ZKLOCK_TLS_CERT", c.cert)
		status, output := invoke(append([]string{"health"}, c.args...)...)
		require.Equal(t, c.status, status, output)
		require.Contains(t, output, c.says)
	}
}

func TestAPastedKeyIsNotEchoed(t *testing.T) {
	const key = "-----BEGIN PRIVATE KEY-----\ns3cret\n-----END PRIVATE KEY-----"
	for _, prefix := range []string{"ZKLOCK_", "ZKLOCK_ZK_"} {
		t.Setenv(prefix+"CERT_FILE", os.DevNull)
		t.Setenv(prefix+"KEY_FILE", key)
	}
	for _, args := range [][]string{
		{"status", "x"}, {"health"}, {"bench", "renew"}, {"serve", "--zk", "127.0.0.1:1"}, {"status", "x", "--key-file", key},
	} {
		status, output := invoke(args...)
		require.Equal(t, exitUsage, status, output)
		require.Contains(t, output, "give the path")
		require.NotContains(t, output, "s3cret")
	}
}
