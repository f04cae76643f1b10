package cli

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"example.com/zklock/internal/endpoint"
)

const maxHealthBytes = 64 << 10

// healthCmd is a probe for images that have no shell and no curl.
type healthCmd struct {
	URL     string        `placeholder:"URL" help:"The replica to ask; of a list, the first. The default follows ZKLOCK_LISTEN and ZKLOCK_TLS_CERT, or else is http://127.0.0.1:8080."`
	Live    bool          `env:"-" help:"Ask only whether the process serves (/healthz), not whether it reaches a quorum (/readyz)."`
	Timeout time.Duration `env:"-" default:"8s" help:"How long to wait for the answer."`
	tlsFlags
}

func (c *healthCmd) Run(ctx context.Context, app *App) error {
	if c.Timeout <= 0 {
		return usageError("--timeout is %v; give more than 0s", c.Timeout)
	}
	base, err := healthURL(c.URL, os.Getenv("ZKLOCK_LISTEN"))
	if err != nil {
		return err
	}
	secure, err := c.tlsConfig()
	if own := os.Getenv("ZKLOCK_TLS_CERT"); err == nil && c.URL == "" && own != "" {
		base.Scheme, err = "https", pinCertificate(secure, own)
	}
	if err != nil {
		return usageError("%w", err)
	}
	path, verdict := "readyz", "ready"
	if c.Live {
		path, verdict = "healthz", "live"
	}
	ctx, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	if err := probeHealth(ctx, base.JoinPath(path), secure); err != nil {
		return &exitError{exitUnreachable, fmt.Errorf("%s is not %s: %w", base.Redacted(), verdict, err)}
	}
	_, err = fmt.Fprintln(app.Stdout, base.Redacted(), "is", verdict)
	return err
}

// healthURL is the first of urls, or else where this machine reaches listen.
func healthURL(urls, listen string) (*url.URL, error) {
	if urls != "" {
		first, _, _ := strings.Cut(urls, ",")
		// Unlike the other commands, this one takes a user name and a password for a proxy.
		base, err := url.Parse(strings.TrimSpace(first))
		if err != nil || !endpoint.IsHTTP(base) {
			return nil, usageError("--url (or ZKLOCK_URL) is not an HTTP URL; give one like http://127.0.0.1:8080")
		}
		return base, nil
	}
	if listen == "" {
		listen = ":8080"
	}
	first, _, _ := strings.Cut(listen, ",")
	host, port, err := net.SplitHostPort(strings.TrimSpace(first))
	if err != nil || port == "" || port == "0" {
		return nil, usageError("ZKLOCK_LISTEN is %q, which names no port to ask; give --url", listen)
	}
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	return &url.URL{Scheme: "http", Host: net.JoinHostPort(host, port)}, nil
}

// pinCertificate makes cfg accept the first certificate in a file and no other. A replica's
// own certificate seldom names the loopback address on which it is asked.
func pinCertificate(cfg *tls.Config, path string) error {
	text, err := endpoint.File{Setting: "ZKLOCK_TLS_CERT", Path: path}.Read()
	if err != nil {
		return err
	}
	block, rest := pem.Decode(text)
	for block != nil && block.Type != "CERTIFICATE" {
		block, rest = pem.Decode(rest)
	}
	if block == nil {
		return errors.New("ZKLOCK_TLS_CERT has no certificate; give a PEM file")
	}
	cfg.InsecureSkipVerify = true // replaced by the check below
	cfg.VerifyConnection = func(state tls.ConnectionState) error {
		if !bytes.Equal(state.PeerCertificates[0].Raw, block.Bytes) {
			return errors.New("its certificate is not the one in ZKLOCK_TLS_CERT")
		}
		return nil
	}
	return nil
}

func probeHealth(ctx context.Context, target *url.URL, secure *tls.Config) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
	if err != nil {
		return err
	}
	// No proxy and no redirects, since either could answer for a dead replica.
	client := &http.Client{
		Transport:     &http.Transport{DisableKeepAlives: true, TLSClientConfig: secure},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusOK {
		return nil
	}
	var problem struct{ Detail string }
	if json.NewDecoder(io.LimitReader(response.Body, maxHealthBytes)).Decode(&problem) != nil || problem.Detail == "" {
		return fmt.Errorf("it answered %d", response.StatusCode)
	}
	return fmt.Errorf("it answered %d: %q", response.StatusCode, problem.Detail)
}
