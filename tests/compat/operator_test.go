package compat_test

import (
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

func TestFlagsThatLostTheirPurposeAreStillAccepted(t *testing.T) {
	t.Parallel()
	for _, flag := range []string{"--zk-max-conns=4000", "--reuse", "--no-reuse"} {
		t.Run(flag, func(t *testing.T) {
			replica := startCurrent(t, harness.NewRoot(), flag)
			grant := replica.OK(t, acquire("x"))
			replica.OK(t, grant.Renewal())
			replica.OK(t, grant.Release())
		})
	}
}

// loopbackIdentity writes a certificate for 127.0.0.1 and its key to one file,
// and returns a client that trusts it.
func loopbackIdentity(t *testing.T) (file string, client *http.Client) {
	t.Helper()
	lender := httptest.NewTLSServer(http.NotFoundHandler())
	t.Cleanup(lender.Close)
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	harness.Must(t, err)
	pair := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	file = filepath.Join(t.TempDir(), "pair.pem")
	harness.Must(t, os.WriteFile(file, pair, 0o600))
	client = lender.Client()
	client.Timeout = harness.Patience
	return file, client
}

func fetch(client *http.Client, url string) (string, error) {
	response, err := client.Get(url)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return "", errors.New(url + ": " + response.Status)
	}
	return string(body), err
}

// Some metrics exist only with keys or TLS, so both replicas have both.
func TestEveryReleasedMetricIsStillServed(t *testing.T) {
	t.Parallel()
	pair, client := loopbackIdentity(t)
	keys := filepath.Join(t.TempDir(), "keys")
	run(t, 0, checkout.Binary, "keygen", "--append", keys, "ann")
	namesAndTypes := func(released bool) []string {
		flags := []string{"--keys", keys, "--tls-cert", pair, "--tls-key", pair}
		base := "https://" + cluster.Launch(t, harness.ReplicaSpec{Root: harness.NewRoot(), Flags: flags, Released: released}).Addr()
		harness.Eventually(t, func() error {
			_, err := fetch(client, base+"/readyz")
			return err
		})
		scraped, err := fetch(client, base+"/metrics")
		harness.Must(t, err)
		return regexp.MustCompile(`(?m)^# TYPE .*$`).FindAllString(scraped, -1)
	}

	released := namesAndTypes(true)
	require.Subset(t, released, []string{
		"# TYPE zklock_requests_total counter", "# TYPE zklock_request_duration_seconds histogram",
		"# TYPE zklock_fast_path gauge", "# TYPE zklock_keys gauge", "# TYPE zklock_tls_stale gauge",
	})
	require.Subset(t, namesAndTypes(false), released)
}
