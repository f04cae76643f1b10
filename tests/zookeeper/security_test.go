package zookeeper_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"
	"github.com/stretchr/testify/require"

	"example.com/zklock/internal/ensemble"
	"example.com/zklock/tests/harness"
)

// selfSigned writes a certificate for 127.0.0.1, alone and with its key.
func selfSigned(t *testing.T, name string) (certFile, pairFile string) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
	}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	require.NoError(t, err)
	secret, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(t, err)
	text, dir := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert})), t.TempDir()
	return write(t, filepath.Join(dir, "cert.pem"), text),
		write(t, filepath.Join(dir, "pair.pem"), string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: secret}))+text)
}

// exercise uses both kinds of session on both replicas.
func exercise(t *testing.T, a, b *harness.Replica, whileQueued func()) {
	t.Helper()
	grant := a.Settle(t, harness.Take("x")).Want(t, http.StatusOK)
	b.Settle(t, grant.Renewal()).Want(t, http.StatusOK)
	await := b.Begin(t, harness.Acquire("x", harness.Claim{TTL: time.Minute, Wait: time.Minute}))
	a.AwaitWaiters(t, "x", 1)
	whileQueued()
	a.OK(t, grant.Release())
	a.OK(t, await().Want(t, http.StatusOK).Release())
}

func TestTLSToZooKeeper(t *testing.T) {
	serverCert, serverPair := selfSigned(t, "zookeeper")
	clientCert, clientPair := selfSigned(t, "zklock")
	port, err := ensemble.FreePort()
	require.NoError(t, err)
	harness.StartServers(t, ensemble.Config{Servers: 1, Settings: map[string]string{
		"secureClientPort": fmt.Sprint(port), "secureClientPortAddress": "127.0.0.1",
		"serverCnxnFactory":     "org.apache.zookeeper.server.NettyServerCnxnFactory",
		"ssl.keyStore.location": serverPair, "ssl.trustStore.location": clientCert,
	}})
	secure := []string{fmt.Sprint("127.0.0.1:", port)}
	flags := []string{"--zk-ca-file", serverCert, "--zk-cert-file", clientCert, "--zk-key-file", clientPair}
	a, b := launch(t, secure, flags...), launch(t, secure, flags...)
	exercise(t, a, b, func() {})

	mistrustful := launch(t, secure, "--zk-ca-file", clientCert, "--request-timeout", "1s")
	anonymous := launch(t, secure, "--zk-ca-file", serverCert, "--request-timeout", "1s")
	awaitLog(t, mistrustful, "certificate signed by unknown authority")
	for _, r := range []*harness.Replica{mistrustful, anonymous} {
		r.Send(t, harness.Take("y")).Want(t, http.StatusServiceUnavailable)
	}

	// By the time that a later replica has failed a health check, a has had its own.
	awaitLog(t, mistrustful, "fails its health check")
	harness.Eventually(t, func() error {
		if usable := fmt.Sprintf("server_usable{server=%q} 1", secure[0]); !strings.Contains(string(a.OK(t, harness.Get("/metrics")).Body), usable) {
			return fmt.Errorf("the metrics lack %s", usable)
		}
		return nil
	})
}

func TestDigestAuthenticationClosesTheWholeTree(t *testing.T) {
	servers := harness.StartServers(t, ensemble.Config{Servers: 1})
	const password = "s3cret:with-colon"
	// A tree from before authentication is closed too.
	open := launch(t, servers.Addrs())
	harness.Must(t, open.WaitReady(harness.Context(t)))
	open.OK(t, harness.Acquire("earlier", harness.Claim{TTL: harness.Long}))
	require.NoError(t, open.Close())

	auth := write(t, filepath.Join(t.TempDir(), "auth"), "\ufeffzklock:"+password+"\r\n")
	flags := []string{"--zk-auth-file", auth, "--log-level", "debug"}
	a, b := launch(t, servers.Addrs(), flags...), launch(t, servers.Addrs(), flags...)
	exercise(t, a, b, func() {
		connect := func() *zk.Conn {
			conn, _, err := zk.Connect(servers.Addrs(), 30*time.Second, zk.WithLogInfo(false))
			require.NoError(t, err)
			t.Cleanup(conn.Close)
			return conn
		}
		owner, stranger := connect(), connect()
		require.NoError(t, owner.AddAuth("digest", []byte("zklock:"+password)))
		paths := []string{root}
		for i := 0; i < len(paths); i++ {
			harness.Eventually(t, func() error {
				if _, _, err := stranger.Get(paths[i]); !errors.Is(err, zk.ErrNoAuth) {
					return fmt.Errorf("%s is open to a stranger", paths[i])
				}
				return nil
			})
			children, _, err := owner.Children(paths[i])
			require.NoError(t, err)
			for _, child := range children {
				paths = append(paths, paths[i]+"/"+child)
			}
		}
		require.Len(t, paths, 1+2*(1+256)+6, "the fixed tree, three containers, two holders and a waiter")
	})

	// The credentials are sent again on a new connection.
	servers.Servers()[0].Kill()
	require.NoError(t, servers.Servers()[0].Start())
	exercise(t, a, b, func() {})

	wrong := launch(t, servers.Addrs(), "--zk-auth-file", write(t, auth+"2", "zklock:guess-"+password))
	refusal := wrong.Send(t, harness.Take("x")).Want(t, http.StatusServiceUnavailable)
	malformed := replicas.Launch(t, harness.ReplicaSpec{ZooKeeper: servers.Addrs(), Root: root, Flags: []string{"--zk-auth-file", write(t, auth+"3", "s3cret")}})
	said := string(refusal.Body) + awaitLog(t, wrong, "--zk-auth-file") + awaitLog(t, a, "ready") + awaitLog(t, malformed, "user:password")
	require.NotContains(t, said, "s3cret")
}
