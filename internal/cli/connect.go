package cli

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"example.com/zklock/client"
	"example.com/zklock/internal/endpoint"
)

// endpointFlags say where the replicas are and how to get in. The API key is not a
// flag, so that it shows up in no help, error or process list.
type endpointFlags struct {
	URL        []string `name:"url" group:"Connection" default:"http://127.0.0.1:8080" placeholder:"URL" help:"Replicas, separated by commas. The default is ${default}."`
	APIKeyFile string   `name:"api-key-file" env:"-" group:"Connection" placeholder:"FILE" help:"File with the API key. The default is ZKLOCK_API_KEY, or else the file in ZKLOCK_API_KEY_FILE."`
	tlsFlags
}

// serviceFlags are common to the commands that use the client.
type serviceFlags struct {
	endpointFlags
	RetryFor  time.Duration `group:"Connection" default:"10s" help:"How long to keep trying a service that does not answer."`
	WaitSlice time.Duration `group:"Connection" placeholder:"DURATION" help:"Longest wait in one request. A longer wait takes several, and keeps its place. The default is 50s."`
}

func (f *serviceFlags) connect() (*client.Client, error) {
	// The client would take a RetryFor of 0 for its default, so it gets a nanosecond.
	cfg := client.Config{URLs: f.URL, RetryFor: max(f.RetryFor, 1), WaitSlice: f.WaitSlice}
	if f.WaitSlice != 0 && f.WaitSlice < time.Second {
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

// apiKeyFile is empty if the key is not in a file. ZKLOCK_API_KEY outranks the
// file's variable, which may have come from an outer zklock run.
func (f *endpointFlags) apiKeyFile() string {
	if os.Getenv("ZKLOCK_API_KEY") != "" {
		return f.APIKeyFile
	}
	return cmp.Or(f.APIKeyFile, os.Getenv("ZKLOCK_API_KEY_FILE"))
}

func (f *endpointFlags) apiKey() (string, error) {
	if f.apiKeyFile() == "" {
		return strings.TrimSpace(os.Getenv("ZKLOCK_API_KEY")), nil
	}
	return endpoint.File{Setting: "--api-key-file", Path: f.apiKeyFile()}.ReadAPIKey()
}

func (f *endpointFlags) urlVariable() string { return "ZKLOCK_URL=" + strings.Join(f.URL, ",") }

// environment extends env so that a nested zklock has the same credentials,
// from any directory.
func (f *endpointFlags) environment(env []string) []string {
	if f.apiKeyFile() != "" {
		env = without(env, "ZKLOCK_API_KEY")
	}
	for name, path := range map[string]string{"API_KEY": f.apiKeyFile(), "CA": f.CAFile, "CERT": f.CertFile, "KEY": f.KeyFile} {
		if absolute, err := filepath.Abs(path); path != "" && err == nil {
			env = append(env, "ZKLOCK_"+name+"_FILE="+absolute)
		}
	}
	return env
}

// explain gives an error of the client an exit status, and advice on what to do.
func explain(err error) error {
	status, advice := exitFailure, ""
	switch {
	case err == nil:
		return nil
	case errors.Is(err, client.ErrLeaseLost), errors.Is(err, client.ErrNotHolder):
		status = exitLeaseLost
	case errors.Is(err, context.Canceled):
		return &exitError{status: exitInterrupted}
	case errors.Is(err, client.ErrHeld):
		status = exitBusy
	case errors.Is(err, client.ErrBlocked):
		status = exitBlocked
	case errors.Is(err, client.ErrDenied):
		status, advice = exitDenied, " (the key comes from ZKLOCK_API_KEY or --api-key-file)"
	case errors.Is(err, client.ErrInvalid):
		status = exitUsage
	case errors.Is(err, client.ErrOverQuota):
		status, advice = exitUnreachable, " (see zklock usage)"
	case errors.Is(err, client.ErrUnavailable):
		status, advice = exitUnreachable, " (replicas are named by --url or ZKLOCK_URL)"
	}
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		advice = " (a private CA goes in --ca-file)"
	}
	return &exitError{status, errors.New(printable(err.Error()) + advice)}
}
