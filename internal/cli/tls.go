package cli

import (
	"crypto/tls"

	"example.com/zklock/internal/endpoint"
)

// tlsFlags are common to the commands that connect to a replica.
type tlsFlags struct {
	CAFile   string `name:"ca-file" group:"Connection" placeholder:"FILE" help:"PEM certificates to trust in place of the system's."`
	CertFile string `group:"Connection" placeholder:"FILE" help:"PEM client certificate."`
	KeyFile  string `group:"Connection" placeholder:"FILE" help:"PEM private key of the client certificate."`
}

func (f *tlsFlags) tlsConfig() (*tls.Config, error) {
	return loadTLS("--", f.CAFile, f.CertFile, f.KeyFile)
}

// loadTLS reads the files of three flags that begin with prefix.
func loadTLS(prefix, caFile, certFile, keyFile string) (*tls.Config, error) {
	return endpoint.LoadTLS(
		endpoint.File{Setting: prefix + "ca-file", Path: caFile},
		endpoint.File{Setting: prefix + "cert-file", Path: certFile},
		endpoint.File{Setting: prefix + "key-file", Path: keyFile},
	)
}
