package cli

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"os"
)

// maxCredentialBytes bounds the reading of a key or certificate file.
const maxCredentialBytes = 4 << 20

// tlsFlags are common to the commands that connect to a replica.
type tlsFlags struct {
	CAFile   string `name:"ca-file" group:"Connection" placeholder:"FILE" help:"PEM certificates to trust in place of the system's."`
	CertFile string `group:"Connection" placeholder:"FILE" help:"PEM client certificate."`
	KeyFile  string `group:"Connection" placeholder:"FILE" help:"PEM private key of the client certificate."`
}

func (f *tlsFlags) tlsConfig() (*tls.Config, error) {
	return loadTLS("--", f.CAFile, f.CertFile, f.KeyFile)
}

// loadTLS reads a client's optional CA pool and key pair. Its errors name the
// flags, which begin with prefix, and never their values.
func loadTLS(prefix, caFile, certFile, keyFile string) (*tls.Config, error) {
	cfg := &tls.Config{}
	if caFile != "" {
		text, err := readCredential(prefix+"ca-file", caFile)
		if err != nil {
			return nil, err
		}
		if cfg.RootCAs = x509.NewCertPool(); !cfg.RootCAs.AppendCertsFromPEM(text) {
			return nil, fmt.Errorf("%sca-file has no certificate; give a PEM file", prefix)
		}
	}
	if certFile == "" && keyFile == "" {
		return cfg, nil
	}
	certFlag, keyFlag := prefix+"cert-file", prefix+"key-file"
	if certFile == "" || keyFile == "" {
		return nil, fmt.Errorf("%s and %s go together; give both", certFlag, keyFlag)
	}
	cert, err := readCredential(certFlag, certFile)
	if err != nil {
		return nil, err
	}
	key, err := readCredential(keyFlag, keyFile)
	if err != nil {
		return nil, err
	}
	pair, err := tls.X509KeyPair(cert, key)
	if err != nil {
		return nil, fmt.Errorf("loading %s and %s: %w", certFlag, keyFlag, err)
	}
	cfg.Certificates = []tls.Certificate{pair}
	return cfg, nil
}

// readCredential keeps the path out of its errors, in case it is the secret itself.
func readCredential(flag, path string) (data []byte, err error) {
	file, err := os.Open(path)
	if err == nil {
		defer file.Close()
		data, err = io.ReadAll(io.LimitReader(file, maxCredentialBytes))
	}
	if failure, ok := errors.AsType[*os.PathError](err); ok {
		err = fmt.Errorf("cannot read %s: %w; give the path of a file", flag, failure.Err)
	}
	return data, err
}
