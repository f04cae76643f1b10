// Package client takes, keeps and inspects zklock locks.
//
// [Client.Do] runs a function under a lock. It renews the lease in the
// background, ends the function's context before anybody else can be granted
// the lock, even while renewals hang, and releases only after the function has
// returned.
//
// A lease is timed on this machine's clocks alone, from when its request was sent.
// [Lease.Remaining] gives the rule, and [Lock] shows when renewals are sent.
// [Client.Grant] explains waits and lost answers. Package locktest has a service in
// memory, for testing your own code.
//
// No client can stop a process that is frozen between checking its lease and
// using it, so have the protected resource check the fencing token.
package client

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"example.com/zklock/client/internal/double"
	"example.com/zklock/internal/endpoint"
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
	//
	// When a request gets no answer, the client closes its idle connections, so that
	// the next attempt dials anew. That works only with HTTP/1.1. If HTTPClient speaks
	// HTTP/2, give it a SendPingTimeout.
	HTTPClient *http.Client

	// AttemptTimeout is how long one replica gets to answer, waiting aside,
	// before the next is tried. It grows to four times that while all are slow. The
	// default is 2s.
	//
	// With several URLs, a waiting client also asks its replica for /healthz this
	// often, and leaves one that is silent for this long.
	AttemptTimeout time.Duration
	// RetryFor is how long a call keeps retrying before it returns
	// ErrUnavailable. The default is 10s. A wait for a lock retries for as long
	// as it lasts, and background renewal for as long as the lease does.
	//
	// A call tries each replica in turn, and then pauses for Retry-After plus a random
	// time. A wait honours at most 2s of Retry-After, so that it keeps its place.
	RetryFor time.Duration
	// WaitSlice is the longest that one request waits, up to 1h. A longer wait
	// takes several, and keeps its place in the queue. The default is 50s.
	//
	// A frozen replica behind a load balancer is noticed only when the slice is over,
	// which costs the place. A WaitSlice of about 3s guards against that.
	WaitSlice time.Duration
}

// Client talks to the replicas of one service. It is safe for concurrent use.
type Client struct {
	cfg  Config // with defaults filled in, and URLs without a final slash
	http *http.Client
	// otherHTTP is for acquisitions and reads while locks are held. They must not take the connection
	// of the renewals and releases, since the process may have no descriptor for another.
	otherHTTP *http.Client
	renewer   *renewer
	double    double.Service // nil for a real service

	current     atomic.Int32 // index in cfg.URLs of the replica to try first
	unreleased  atomic.Int32 // locks from Acquire and Do
	longestKeep atomic.Int64 // that checkKeep has seen the service allow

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
	}
	if err := endpoint.CheckAPIKey(cfg.APIKey); err != nil {
		return nil, err
	}
	urls := make([]string, len(cfg.URLs))
	for i, text := range cfg.URLs {
		u, err := endpoint.ParseURL(text)
		if err != nil {
			return nil, err
		}
		urls[i] = strings.TrimRight(u.String(), "/")
	}
	cfg.URLs = urls
	cfg.AttemptTimeout = cmp.Or(cfg.AttemptTimeout, 2*time.Second)
	cfg.RetryFor = cmp.Or(cfg.RetryFor, 10*time.Second)
	cfg.WaitSlice = cmp.Or(cfg.WaitSlice, defaultSlice)
	c := &Client{cfg: cfg, http: httpClient(cfg), otherHTTP: httpClient(cfg)}
	c.renewer = &renewer{client: c, locks: map[*Lock]bool{}}
	if d, ok := c.http.Transport.(double.Service); ok {
		c.double = d
		d.AfterChange(c.refresh)
	}
	return c, nil
}

// Close closes idle connections. It releases no locks.
func (c *Client) Close() {
	if c.cfg.HTTPClient == nil {
		c.closeIdleConnections()
	}
}

func (c *Client) closeIdleConnections() {
	c.http.CloseIdleConnections()
	c.otherHTTP.CloseIdleConnections()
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
	c.Timeout = 0 // A timeout would cut waits short.
	// A redirect can turn a PUT into a GET, whose 200 grants nothing.
	c.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &c
}

// redial makes the next request open a new connection, because a request that was
// sent at the given time got no answer. Whatever broke its connection, such as a
// firewall that lost its state, has probably broken the idle ones too. They are
// closed once for all the requests that were in flight together.
func (c *Client) redial(sent time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !sent.Before(c.redialed) {
		c.redialed = time.Now()
		c.closeIdleConnections()
	}
}

// failOver moves on from a replica, unless another call has done so already.
func (c *Client) failOver(replica int32) {
	c.current.CompareAndSwap(replica, c.nextReplica(replica))
}

func (c *Client) nextReplica(replica int32) int32 { return (replica + 1) % int32(len(c.cfg.URLs)) }
