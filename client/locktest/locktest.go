// Package locktest is a lock service in memory, for testing code that takes locks. It needs
// no socket and no ZooKeeper, and its clients are real ones:
//
//	service := locktest.New()
//	service.Occupy("nightly", "another host")
//	err := runNightly(ctx, service.Client()) // It gets client.ErrHeld.
//
// It has no API keys and no quotas. Its clock runs at real speed, and [Service.Advance]
// makes it jump. It also works in a bubble of testing/synctest.
package locktest

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"time"

	"github.com/go-chi/chi/v5"
	"github.com/rs/zerolog"

	"example.com/zklock/client"
	"example.com/zklock/handlers"
	"example.com/zklock/internal/lock"
)

// Service is safe for concurrent use. Its methods panic if they are misused.
type Service struct {
	store     *store
	transport *transport
	http      *http.Client
}

// New returns a service in which every lock is free.
func New() *Service {
	s := newStore()
	t := &transport{store: s, handler: handlers.New(handlers.Config{Store: s, Log: zerolog.Nop()})}
	return &Service{store: s, transport: t, http: &http.Client{Transport: t}}
}

// Client returns a new client of the service.
func (s *Service) Client() *client.Client {
	return must(client.New(client.Config{URLs: []string{"http://locktest"}, HTTPClient: s.http}))
}

// Occupy gives a free lock to somebody else until [Service.Free], and returns the token.
func (s *Service) Occupy(name, owner string) int64 {
	return int64(must(s.store.occupy(must(lock.ParseName(name)), owner)))
}

// Free releases the lock for whoever occupies it.
func (s *Service) Free(name string) {
	if !s.store.endHolders(must(lock.ParseName(name)), lock.Released, func(h *holder) bool { return h.occupies }) {
		panic(fmt.Sprintf("locktest: nobody occupies %q", name))
	}
}

// Lose makes the lock's leases expire. When it returns, their work has been told to stop.
func (s *Service) Lose(name string) {
	if !s.store.endHolders(must(lock.ParseName(name)), lock.Expired, func(*holder) bool { return true }) {
		panic(fmt.Sprintf("locktest: nobody holds %q", name))
	}
	s.transport.refreshClients()
}

// Advance moves the clock of the service and its clients. Leases from Grant expire, and
// waits, Options.Keep and Options.MaxHold end. Locks that renew themselves stay held.
func (s *Service) Advance(d time.Duration) {
	if d < 0 {
		panic(fmt.Sprintf("locktest: the clock cannot go back by %v", -d))
	}
	s.store.advance(d)
	s.transport.refreshClients()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic("locktest: " + err.Error())
	}
	return value
}

// transport hands requests to a replica's own handlers, and is a double.Service.
type transport struct {
	store   *store
	handler http.Handler

	mu      sync.Mutex
	clients []func()
}

func (t *transport) RoundTrip(r *http.Request) (*http.Response, error) {
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	answer := httptest.NewRecorder()
	// The router would take the caller's context for its own, if that is a chi handler's.
	t.handler.ServeHTTP(answer, r.Clone(context.WithValue(r.Context(), chi.RouteCtxKey, nil)))
	return answer.Result(), nil
}

func (t *transport) Skipped() time.Duration { return time.Duration(t.store.skipped.Load()) }

func (t *transport) AfterChange(refresh func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.clients = append(t.clients, refresh)
}

func (t *transport) refreshClients() {
	t.mu.Lock()
	clients := slices.Clone(t.clients)
	t.mu.Unlock()
	for _, refresh := range clients {
		refresh()
	}
}
