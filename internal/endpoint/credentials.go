package endpoint

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
)

// maxCredentialBytes bounds the reading of a key or certificate file.
const maxCredentialBytes = 4 << 20

// File is a key or a certificate. Errors name its setting and never its path, in case
// somebody has given the secret itself.
type File struct {
	Setting string // the flag or variable
	Path    string
}

// Read returns the file's content.
func (f File) Read() (data []byte, err error) {
	file, err := os.Open(f.Path)
	if err == nil {
		defer file.Close()
		data, err = io.ReadAll(io.LimitReader(file, maxCredentialBytes))
	}
	if failure, ok := errors.AsType[*os.PathError](err); ok {
		err = fmt.Errorf("cannot read %s: %w; give the path of a file", f.Setting, failure.Err)
	}
	return data, err
}

// ReadAPIKey returns the key without what an editor may have put around it.
func (f File) ReadAPIKey() (string, error) {
	data, err := f.Read()
	key := strings.TrimSpace(strings.TrimPrefix(string(data), "\ufeff"))
	if err == nil && key == "" {
		err = fmt.Errorf("%s is empty; put the key in it", f.Setting)
	}
	return key, err
}

// LoadTLS reads a client's CA pool and key pair. Either may have no Path.
func LoadTLS(ca, cert, key File) (*tls.Config, error) {
	cfg := &tls.Config{}
	if ca.Path != "" {
		text, err := ca.Read()
		if err != nil {
			return nil, err
		}
		if cfg.RootCAs = x509.NewCertPool(); !cfg.RootCAs.AppendCertsFromPEM(text) {
			return nil, fmt.Errorf("%s has no certificate; give a PEM file", ca.Setting)
		}
	}
	if cert.Path == "" && key.Path == "" {
		return cfg, nil
	}
	if cert.Path == "" || key.Path == "" {
		return nil, fmt.Errorf("%s and %s go together; give both", cert.Setting, key.Setting)
	}
	certText, err := cert.Read()
	if err != nil {
		return nil, err
	}
	keyText, err := key.Read()
	if err != nil {
		return nil, err
	}
	pair, err := tls.X509KeyPair(certText, keyText)
	if err != nil {
		return nil, fmt.Errorf("loading %s and %s: %w", cert.Setting, key.Setting, err)
	}
	cfg.Certificates = []tls.Certificate{pair}
	return cfg, nil
}
