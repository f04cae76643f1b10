// Package handlers is zklock's HTTP API: it turns requests into the types of
// package lock, hands them to a Store, and writes the answer.
//
// It keeps no state about locks. Every refusal is application/problem+json, and
// a failure of unknown kind, a panic included, is a 503. A request is answered
// within Config.Timeout, plus its wait, provided that the Store honours its context.
package handlers

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/go-chi/chi/v5"
	"github.com/rs/zerolog"

	"example.com/zklock/internal/audit"
	"example.com/zklock/internal/keys"
	"example.com/zklock/internal/lock"
	"example.com/zklock/internal/metrics"
)

// DefaultTimeout stands in for a Config.Timeout of zero.
const DefaultTimeout = 5 * time.Second

var errDraining = lock.Errorf(lock.Unavailable, "this replica is about to stop; send new requests to another")

// Store keeps the locks. Its methods must return once their context ends. An
// error that is not a *lock.Error means that the outcome is unknown.
type Store interface {
	Acquire(ctx context.Context, req lock.Request) (lock.Lease, error)
	Renew(ctx context.Context, req lock.Renewal) (lock.Lease, error)
	// Release returns the zero Holder for a repeat of a release that worked.
	Release(ctx context.Context, req lock.Release) (lock.Holder, error)
	Revoke(ctx context.Context, req lock.Release) (lock.Holder, error)
	// Clear returns the hold that had left the block, or the zero Holder as Release does.
	Clear(ctx context.Context, req lock.Release) (lock.Holder, error)
	Inspect(ctx context.Context, name lock.Name) (lock.State, error)
	// InspectPast is Inspect, with the holders and waiters that come after the skipped ones.
	InspectPast(ctx context.Context, name lock.Name, skip lock.Skip) (lock.State, error)
	// Watch is Inspect, once the version is not after or until has come.
	Watch(ctx context.Context, user lock.User, name lock.Name, after string, until time.Time) (lock.State, error)
	List(ctx context.Context, query lock.Query) (lock.Page, error)
	History(ctx context.Context, query lock.HistoryQuery) (lock.HistoryPage, error)
	Usage(ctx context.Context) (lock.Usage, error)
	Ready(ctx context.Context) error
}

// Config is what New needs.
type Config struct {
	Store   Store
	Log     zerolog.Logger
	Spec    []byte        // served as /openapi.yaml
	Timeout time.Duration // from a request's arrival to its answer

	Keys     Keys                         // nil lets anybody do anything
	Hosts    *Hosts                       // nil answers to any name
	Metrics  *metrics.Registry            // served as /metrics; nil makes a new one
	Draining <-chan struct{}              // closed when the replica is about to stop
	Capacity func(*http.Request) Capacity // nil admits everything
}

type api struct {
	store  Store
	spec   []byte
	budget time.Duration // This part of Timeout is for the body and the store, and the rest for answering.
	log    *accessLog
	router *chi.Mux

	keys        Keys
	hosts       *Hosts
	audit       *audit.Log
	meters      meters
	draining    <-chan struct{}
	capacity    func(*http.Request) Capacity
	bulk        bulkPools
	claimBodies *pool
}

// New returns the API as a chi router.
func New(cfg Config) http.Handler {
	if cfg.Timeout <= 0 {
		cfg.Timeout = DefaultTimeout
	}
	if cfg.Metrics == nil {
		cfg.Metrics = metrics.New()
	}
	if cfg.Capacity == nil {
		cfg.Capacity = func(*http.Request) Capacity { return unlimited{} }
	}
	r := chi.NewRouter()
	a := &api{
		store:       cfg.Store,
		spec:        cfg.Spec,
		budget:      cfg.Timeout - cfg.Timeout/10,
		log:         newAccessLog(cfg.Log),
		router:      r,
		bulk:        newBulkPools(),
		claimBodies: newPool(claimBodyBytes),

		keys: cfg.Keys, hosts: cfg.Hosts, audit: audit.New(cfg.Log), meters: newMeters(cfg.Metrics), draining: cfg.Draining, capacity: cfg.Capacity,
	}
	get := func(pattern string, e endpoint) {
		r.Get(pattern, a.serve(e))
		r.Head(pattern, a.serve(e))
	}

	// A wildcard, because a name may contain slashes.
	const oneLock = namePrefix + "*"
	r.Put(oneLock, a.handle(a.meters.acquire, a.requires(keys.Lock, a.acquire)))
	r.Post(oneLock, a.serveAs(a.meters.renew, a.requires(keys.Lock, a.renew)))
	r.Delete(oneLock, a.serveAs(a.meters.release, a.requires(keys.Lock, a.release)))
	r.Post("/locks", a.handle(a.meters.renewMany, a.requires(keys.Lock, a.renewMany)))
	for _, method := range []string{http.MethodGet, http.MethodHead} {
		r.Method(method, oneLock, a.serveAs(a.meters.inspect, a.requires(keys.Read, a.inspect)))
		r.Method(method, holdersPrefix+"*", a.serveAs(a.meters.inspect, a.requires(keys.Read, a.holders)))
		r.Method(method, "/locks", a.serveAs(a.meters.list, a.requires(keys.Read, a.list)))
		r.Method(method, historyPrefix+"*", a.serveAs(a.meters.history, a.requires(keys.Read, a.history)))
		r.Method(method, "/usage", a.serveAs(a.meters.usage, a.requires(keys.Read, a.usage)))
	}
	get("/access", a.requires(keys.Read, showAccess))
	get("/metrics", scrape(cfg.Metrics))
	get("/healthz", health)
	get("/readyz", a.ready)
	get("/openapi.yaml", a.openAPI)
	routePages(get)
	r.NotFound(a.serve(a.noRoute))
	r.MethodNotAllowed(a.serve(a.noRoute))
	return r
}

func health(_ context.Context, c *call) error {
	return sendJSON(c, http.StatusOK, jsonType, statusBody{Status: "ok"})
}

func (a *api) isDraining() bool {
	select {
	case <-a.draining:
		return true
	default:
		return false
	}
}

func (a *api) ready(ctx context.Context, c *call) error {
	if a.isDraining() {
		return errDraining
	}
	if err := a.store.Ready(ctx); err != nil {
		if e, explained := errors.AsType[*lock.Error](err); explained && e.Code == lock.Unavailable {
			return e
		}
		return &lock.Error{
			Code:   lock.Unavailable,
			Detail: "this replica cannot reach a ZooKeeper quorum; check that a majority of the ensemble is up and reachable",
			Cause:  err,
		}
	}
	return health(ctx, c)
}

func (a *api) openAPI(_ context.Context, c *call) error {
	c.send(http.StatusOK, "application/yaml", a.spec)
	return nil
}

// noRoute tells 404 from 405 itself: chi hides the allowed methods from a
// custom handler, and calls an unknown method a 405 on any path.
func (a *api) noRoute(_ context.Context, c *call) error {
	path := c.r.URL.EscapedPath()
	var allowed []string
	for _, method := range []string{http.MethodGet, http.MethodHead, http.MethodPut, http.MethodPost, http.MethodDelete} {
		if a.router.Match(chi.NewRouteContext(), method, path) {
			allowed = append(allowed, method)
		}
	}
	if allowed == nil {
		return lock.Errorf(notFound, "there is nothing at %s; locks are at /locks/{name}, and /openapi.yaml lists every route", quote(path))
	}
	allow := strings.Join(allowed, ", ")
	c.w.Header().Set("Allow", allow)
	return lock.Errorf(methodNotAllowed,
		"%s answers %s, not %s; on /locks/{name}, PUT acquires, POST renews and DELETE releases", quote(path), allow, quote(c.r.Method))
}
