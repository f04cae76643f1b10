package harness

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"testing"
	"time"
)

// Identity is a self-signed certificate for 127.0.0.1, and so its own authority. Both parts are PEM.
type Identity struct{ Cert, Key string }

// NewIdentity makes an identity with a new key.
func NewIdentity(t testing.TB, name string) Identity {
	t.Helper()
	public, private, err := ed25519.GenerateKey(nil)
	Must(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Unix(1e9, 0), NotAfter: time.Unix(4e9, 0), IsCA: true, BasicConstraintsValid: true,
	}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	Must(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	Must(t, err)
	return Identity{
		Cert: string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert})),
		Key:  string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})),
	}
}

// Save writes the two parts into files.
func (i Identity) Save(t testing.TB, certFile, keyFile string) {
	t.Helper()
	Must(t, os.WriteFile(certFile, []byte(i.Cert), 0o600))
	Must(t, os.WriteFile(keyFile, []byte(i.Key), 0o600))
}
