package production_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

// identity is a self-signed certificate for 127.0.0.1, and so its own authority.
type identity struct{ cert, key string }

func newIdentity(t *testing.T, name string) identity {
	t.Helper()
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotAfter: time.Unix(4e9, 0), IsCA: true, BasicConstraintsValid: true,
	}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	require.NoError(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	require.NoError(t, err)
	return identity{
		cert: string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert})),
		key:  string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})),
	}
}

// getTLS wants a 200 on a new connection, trusting only server, and showing client if it is not zero.
func getTLS(t *testing.T, url string, server, client identity) (body string, err error) {
	t.Helper()
	config := &tls.Config{RootCAs: x509.NewCertPool()}
	require.True(t, config.RootCAs.AppendCertsFromPEM([]byte(server.cert)))
	if client.cert != "" {
		pair, err := tls.X509KeyPair([]byte(client.cert), []byte(client.key))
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

func awaitTLS(t *testing.T, url string, server, client identity) (body string) {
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
	first, second := newIdentity(t, "first"), newIdentity(t, "second")
	write(t, cert, first.cert)
	write(t, key, first.key)
	replica := cluster.Launch(t, harness.ReplicaSpec{Root: harness.NewRoot(), Flags: []string{"--tls-cert", cert, "--tls-key", key}})
	url := "https://" + replica.Addr()
	awaitTLS(t, url+"/locks/a", first, identity{})
	_, err := getTLS(t, "http://"+replica.Addr()+"/locks/a", first, identity{})
	require.ErrorContains(t, err, "400")

	write(t, cert, second.cert)
	awaitLog(t, replica, "not reloaded")
	scraped := awaitTLS(t, url+"/metrics", first, identity{})
	require.Contains(t, scraped, "\nzklock_tls_stale 1\n")
	require.Contains(t, scraped, "\nzklock_tls_expiry_timestamp_seconds 4e+09\n")
	write(t, key, second.key)
	awaitTLS(t, url+"/locks/a", second, identity{})
	harness.Eventually(t, func() error { // connections under TLS are counted out again
		return contains(awaitTLS(t, url+"/metrics", second, identity{}), "\nzklock_http_connections 1\n")
	})
}

func TestClientCertificates(t *testing.T) {
	t.Parallel()
	pair, ca := filepath.Join(t.TempDir(), "pair"), filepath.Join(t.TempDir(), "ca")
	server, ann, bob := newIdentity(t, "server"), newIdentity(t, "ann"), newIdentity(t, "bob")
	write(t, pair, server.cert+server.key)
	write(t, ca, ann.cert)
	replica := cluster.Launch(t, harness.ReplicaSpec{
		Root: harness.NewRoot(), Flags: []string{"--tls-cert", pair, "--tls-key", pair, "--tls-client-ca", ca},
	})
	url := "https://" + replica.Addr() + "/locks/a"
	for _, turn := range []struct{ in, out identity }{{ann, bob}, {bob, ann}} {
		write(t, ca, turn.in.cert)
		awaitTLS(t, url, server, turn.in)
		for _, stranger := range []identity{turn.out, {}} {
			_, err := getTLS(t, url, server, stranger)
			require.Error(t, err)
		}
	}
}
