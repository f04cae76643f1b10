package production_test

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

// getTLS wants a 200 on a new connection, trusting only server, and showing client if it is not zero.
func getTLS(t *testing.T, url string, server, client harness.Identity) (body string, err error) {
	t.Helper()
	config := &tls.Config{RootCAs: x509.NewCertPool()}
	require.True(t, config.RootCAs.AppendCertsFromPEM([]byte(server.Cert)))
	if client.Cert != "" {
		pair, err := tls.X509KeyPair([]byte(client.Cert), []byte(client.Key))
		require.NoError(t, err)
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &pair, nil }
	}
	caller := http.Client{Transport: &http.Transport{TLSClientConfig: config, DisableKeepAlives: true}, Timeout: harness.Patience}
	response, err := caller.Get(url)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("GET %s: %s", url, response.Status)
	}
	data, err := io.ReadAll(response.Body)
	return string(data), err
}

func awaitTLS(t *testing.T, url string, server, client harness.Identity) (body string) {
	t.Helper()
	harness.Eventually(t, func() (err error) {
		body, err = getTLS(t, url, server, client)
		return err
	})
	return body
}

func TestCertificateIsReloadedOnlyWithItsKey(t *testing.T) {
	t.Parallel()
	cert, key := filepath.Join(t.TempDir(), "cert"), filepath.Join(t.TempDir(), "key")
	first, second := harness.NewIdentity(t, "first"), harness.NewIdentity(t, "second")
	write(t, cert, first.Cert)
	write(t, key, first.Key)
	replica := cluster.Launch(t, harness.ReplicaSpec{Root: harness.NewRoot(), Flags: []string{"--tls-cert", cert, "--tls-key", key}})
	url := "https://" + replica.Addr()
	awaitTLS(t, url+"/locks/a", first, harness.Identity{})
	_, err := getTLS(t, "http://"+replica.Addr()+"/locks/a", first, harness.Identity{})
	require.ErrorContains(t, err, "400")

	write(t, cert, second.Cert)
	awaitLog(t, replica, "not reloaded")
	scraped := awaitTLS(t, url+"/metrics", first, harness.Identity{})
	require.Contains(t, scraped, "\nzklock_tls_stale 1\n")
	require.Contains(t, scraped, "\nzklock_tls_expiry_timestamp_seconds 4e+09\n")
	write(t, key, second.Key)
	awaitTLS(t, url+"/locks/a", second, harness.Identity{})
	harness.Eventually(t, func() error { // connections under TLS are counted out again
		return contains(awaitTLS(t, url+"/metrics", second, harness.Identity{}), "\nzklock_http_connections 1\n")
	})
}

func TestClientCertificates(t *testing.T) {
	t.Parallel()
	pair, ca := filepath.Join(t.TempDir(), "pair"), filepath.Join(t.TempDir(), "ca")
	server, ann, bob := harness.NewIdentity(t, "server"), harness.NewIdentity(t, "ann"), harness.NewIdentity(t, "bob")
	write(t, pair, server.Cert+server.Key)
	write(t, ca, ann.Cert)
	replica := cluster.Launch(t, harness.ReplicaSpec{
		Root: harness.NewRoot(), Flags: []string{"--tls-cert", pair, "--tls-key", pair, "--tls-client-ca", ca},
	})
	url := "https://" + replica.Addr() + "/locks/a"
	for _, turn := range []struct{ in, out harness.Identity }{{ann, bob}, {bob, ann}} {
		write(t, ca, turn.in.Cert)
		awaitTLS(t, url, server, turn.in)
		for _, stranger := range []harness.Identity{turn.out, {}} {
			_, err := getTLS(t, url, server, stranger)
			require.Error(t, err)
		}
	}
}
