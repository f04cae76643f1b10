package cli

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"example.com/zklock/client"
)

// maxCredentialBytes bounds the reading of a key or certificate file.
const maxCredentialBytes = 4 << 20

// serviceFlags are common to the commands that call the service. The API key is
// no flag, so that it shows up in no help, error or process list.
type serviceFlags struct {
	URL        []string      `name:"url" group:"Connection" default:"http://127.0.0.1:8080" placeholder:"URL" help:"Replicas, separated by commas. The default is ${default}."`
	APIKeyFile string        `name:"api-key-file" group:"Connection" placeholder:"FILE" help:"File with the API key, in place of ZKLOCK_API_KEY."`
	CAFile     string        `name:"ca-file" group:"Connection" placeholder:"FILE" help:"PEM certificates to trust in place of the system's."`
	CertFile   string        `group:"Connection" placeholder:"FILE" help:"PEM client certificate."`
	KeyFile    string        `group:"Connection" placeholder:"FILE" help:"PEM private key of the client certificate."`
	RetryFor   time.Duration `group:"Connection" default:"10s" help:"How long to keep trying a service that does not answer."`
	WaitSlice  time.Duration `group:"Connection" default:"50s" help:"Longest wait in one request; each further one queues anew. Up to 1h if no proxy cuts it."`
}

func (f *serviceFlags) connect() (*client.Client, error) {
	// To the client, 0 would mean its default.
	cfg := client.Config{URLs: f.URL, RetryFor: max(f.RetryFor, 1), WaitSlice: f.WaitSlice}
	if f.WaitSlice < time.Second {
		return nil, usageError("--wait-slice is %v; give 1s to 1h", f.WaitSlice)
	}
	var err error
	if cfg.APIKey, err = f.apiKey(); err != nil {
		return nil, usageError("%w", err)
	}
	if cfg.TLS, err = f.tlsConfig(); err != nil {
		return nil, usageError("%w", err)
	}
	c, err := client.New(cfg)
	if err != nil {
		return nil, usageError("%w", err)
	}
	return c, nil
}

func (f *serviceFlags) apiKey() (string, error) {
	if f.APIKeyFile == "" {
		return strings.TrimSpace(os.Getenv("ZKLOCK_API_KEY")), nil
	}
	data, err := readCredential("--api-key-file", f.APIKeyFile)
	key := strings.TrimSpace(strings.TrimPrefix(string(data), "\ufeff"))
	if err == nil && key == "" {
		err = errors.New("--api-key-file is empty; put the key in it")
	}
	return key, err
}

func (f *serviceFlags) tlsConfig() (*tls.Config, error) {
	cfg := &tls.Config{}
	if f.CAFile != "" {
		pem, err := readCredential("--ca-file", f.CAFile)
		if err != nil {
			return nil, err
		}
		if cfg.RootCAs = x509.NewCertPool(); !cfg.RootCAs.AppendCertsFromPEM(pem) {
			return nil, errors.New("--ca-file has no certificate; give a PEM file")
		}
	}
	if (f.CertFile == "") != (f.KeyFile == "") {
		return nil, errors.New("--cert-file and --key-file go together; give both")
	}
	if f.CertFile != "" {
		pair, err := tls.LoadX509KeyPair(f.CertFile, f.KeyFile)
		if err != nil {
			return nil, fmt.Errorf("loading --cert-file and --key-file: %w", err)
		}
		cfg.Certificates = []tls.Certificate{pair}
	}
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
		err = fmt.Errorf("cannot read %s: %w", flag, failure.Err)
	}
	return data, err
}

// environment lets a nested zklock reach the same service, from any directory.
func (f *serviceFlags) environment() []string {
	env := []string{"ZKLOCK_URL=" + strings.Join(f.URL, ",")}
	for name, path := range map[string]string{"API_KEY": f.APIKeyFile, "CA": f.CAFile, "CERT": f.CertFile, "KEY": f.KeyFile} {
		if absolute, err := filepath.Abs(path); path != "" && err == nil {
			env = append(env, "ZKLOCK_"+name+"_FILE="+absolute)
		}
	}
	return env
}

// explain gives an error of the client its exit status and its cure.
func explain(err error) error {
	status, cure := exitFailure, ""
	switch {
	case err == nil:
		return nil
	case errors.Is(err, client.ErrLeaseLost), errors.Is(err, client.ErrNotHolder):
		status = exitLeaseLost
	case errors.Is(err, context.Canceled):
		return &exitError{status: exitInterrupted}
	case errors.Is(err, client.ErrHeld):
		status = exitBusy
	case errors.Is(err, client.ErrDenied):
		status, cure = exitDenied, " (the key comes from ZKLOCK_API_KEY or --api-key-file)"
	case errors.Is(err, client.ErrInvalid):
		status = exitUsage
	case errors.Is(err, client.ErrUnavailable):
		status, cure = exitUnreachable, " (replicas are named by --url or ZKLOCK_URL)"
	}
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		cure = " (a private CA goes in --ca-file)"
	}
	return &exitError{status, errors.New(printable(err.Error()) + cure)}
}
