// Package client takes, keeps and inspects zklock locks.
//
// [Client.Do] runs a function under a lock. It renews the lease in the
// background, ends the function's context before anybody else can be granted
// the lock, even while renewals hang, and releases only after the function has
// returned.
//
// Leases are timed from the sending of a request, on this machine's clocks
// alone, with 1% of the TTL and 0.1% of the wait allowed for their rate. Time
// spent in system suspend counts.
// No client can stop a process that is frozen between checking its lease and
// using it, so have the protected resource check the fencing token.
package client

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// maxWait is the longest wait that the service takes in one request.
const maxWait = time.Hour

// Config says how to reach the service. Only URLs is required.
type Config struct {
	// URLs are the replicas, such as "https://locks-1.example.com:8080". The
	// client starts with the first, and stays with one while it works.
	URLs []string
	// APIKey is sent as a bearer token.
	APIKey string
	// TLS configures https connections. Give it or HTTPClient, not both.
	TLS *tls.Config
	// HTTPClient replaces the client's own. Its Timeout and CheckRedirect are not used.
	HTTPClient *http.Client

	// AttemptTimeout is how long one replica gets to answer, waiting aside,
	// before the next is tried. It grows while all are slow. The default is 2s.
	AttemptTimeout time.Duration
	// RetryFor is how long a call keeps retrying before it returns
	// ErrUnavailable. The default is 10s. A wait for a lock retries for as long
	// as it lasts, and background renewal for as long as the lease does.
	RetryFor time.Duration
	// WaitSlice is the longest that one request waits, up to 1h. A longer wait
	// takes several, and keeps its place in the queue. The default is 50s.
	WaitSlice time.Duration
}

// Client talks to the replicas of one service. It is safe for concurrent use.
type Client struct {
	cfg     Config // with defaults filled in, and URLs without a final slash
	http    *http.Client
	current atomic.Int32 // index in cfg.URLs of the replica to try first

	mu       sync.Mutex
	redialed time.Time // when idle connections were last closed after a silence
}

// New checks the configuration. It does not contact the service.
func New(cfg Config) (*Client, error) {
	switch {
	case len(cfg.URLs) == 0:
		return nil, errors.New("no URL is given; name at least one replica, like http://127.0.0.1:8080")
	case cfg.TLS != nil && cfg.HTTPClient != nil:
		return nil, errors.New("both TLS and HTTPClient are set; put the TLS settings in the HTTPClient's transport")
	case cfg.AttemptTimeout < 0 || cfg.RetryFor < 0:
		return nil, errors.New("a timeout is negative; give a positive one, or 0 for the default")
	case cfg.WaitSlice < 0 || cfg.WaitSlice > maxWait:
		return nil, fmt.Errorf("the wait slice is %v; give at most 1h", cfg.WaitSlice)
	case strings.ContainsFunc(cfg.APIKey, func(r rune) bool { return r <= ' ' || r > '~' }):
		return nil, errors.New("the API key has white space or a character outside ASCII; give the key alone")
	}
	urls := make([]string, len(cfg.URLs))
	for i, text := range cfg.URLs {
		var err error
		if urls[i], err = baseURL(text); err != nil {
			return nil, err
		}
	}
	cfg.URLs = urls
	cfg.AttemptTimeout = cmp.Or(cfg.AttemptTimeout, 2*time.Second)
	cfg.RetryFor = cmp.Or(cfg.RetryFor, 10*time.Second)
	return &Client{cfg: cfg, http: httpClient(cfg)}, nil
}

// Close closes idle connections. It releases no locks.
func (c *Client) Close() {
	if c.cfg.HTTPClient == nil {
		c.http.CloseIdleConnections()
	}
}

func baseURL(text string) (string, error) {
	if strings.Contains(text, "@") { // not quoted, since it may hold a password
		return "", errors.New("a URL has a user name in it; leave that out, and use an API key")
	}
	u, err := url.Parse(strings.TrimSpace(text))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || strings.ContainsAny(text, "?#") {
		return "", fmt.Errorf("%q is not the URL of a replica; write it like http://127.0.0.1:8080", text)
	}
	return strings.TrimRight(u.String(), "/"), nil
}

func httpClient(cfg Config) *http.Client {
	var c http.Client
	if cfg.HTTPClient != nil {
		c = *cfg.HTTPClient
	} else {
		// HTTP/2 would send a retry down the very connection that has gone silent.
		var protocols http.Protocols
		protocols.SetHTTP1(true)
		c.Transport = &http.Transport{
			Protocols:           &protocols,
			Proxy:               http.ProxyFromEnvironment,
			TLSClientConfig:     cfg.TLS.Clone(),
			TLSHandshakeTimeout: 10 * time.Second,
			MaxIdleConnsPerHost: 64,
			IdleConnTimeout:     45 * time.Second,
		}
	}
	c.Timeout = 0 // it would cut waits short
	// A redirect can turn a PUT into a GET, whose 200 grants nothing.
	c.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &c
}

// redial makes the next request open a new connection, because one that was sent
// at the given time has met silence. Whatever swallowed it, such as a firewall
// that lost its state, has probably taken the idle connections too.
func (c *Client) redial(sent time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !sent.Before(c.redialed) {
		c.redialed = time.Now()
		c.http.CloseIdleConnections()
	}
}

// leave moves on from a replica, unless another call has done so already.
func (c *Client) leave(replica int32) {
	c.current.CompareAndSwap(replica, c.after(replica))
}

func (c *Client) after(replica int32) int32 { return (replica + 1) % int32(len(c.cfg.URLs)) }
