// Package server wires a store and the handlers into one running replica.
package server

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"strings"
	"syscall"
	"time"

	"github.com/rs/zerolog"

	"example.com/zklock/handlers"
	"example.com/zklock/zkstore"
)

const (
	// idleTimeout is longer than that of common load balancers, so that they
	// close an idle connection first and never send into a closed one.
	idleTimeout    = 2 * time.Minute
	maxHeaderBytes = 16 << 10
)

// Config describes one replica.
type Config struct {
	Listen  string
	Timeout time.Duration // within which a request is answered
	Spec    []byte
	Version string
	Log     zerolog.Logger
	Store   zkstore.Config
}

// Listen opens the replica's port, apart from Run so that a caller can find a
// busy one before it starts anything else.
func Listen(cfg Config) (net.Listener, error) {
	listener, err := net.Listen("tcp", cfg.Listen)
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("%s is already in use; stop what listens there, or choose another address with --listen", cfg.Listen)
	}
	if err != nil {
		return nil, fmt.Errorf("--listen %q: %w; give an address of this machine, like 127.0.0.1:8080", cfg.Listen, err)
	}
	return listener, nil
}

// Run serves until ctx ends, finishes the requests in progress, and releases no lock.
func Run(ctx context.Context, listener net.Listener, cfg Config) error {
	defer listener.Close()
	store, err := zkstore.Open(cfg.Store)
	if err != nil {
		return err
	}
	defer store.Close()

	server := &http.Server{
		Handler:           handlers.New(handlers.Config{Store: store, Log: cfg.Log, Spec: cfg.Spec, Timeout: cfg.Timeout}),
		ReadHeaderTimeout: cfg.Timeout,
		WriteTimeout:      2 * cfg.Timeout,
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    maxHeaderBytes,
		ErrorLog:          log.New(httpLog{cfg.Log}, "", 0),
	}
	served := make(chan error, 1)
	go func() { served <- server.Serve(listener) }()
	cfg.Log.Info().Stringer("listen", listener.Addr()).Strs("zk", cfg.Store.Servers).Str("version", cfg.Version).Msg("serving")

	select {
	case err = <-served:
	case <-store.Failed():
		err = store.Err()
	case <-ctx.Done():
		cfg.Log.Info().Msg("stopping; leases stay with their holders")
	}
	store.Drain()
	grace, cancel := context.WithTimeout(context.Background(), cfg.Timeout+time.Second)
	defer cancel()
	if server.Shutdown(grace) != nil {
		_ = server.Close()
	}
	return err
}

// httpLog carries net/http's complaints into our log.
type httpLog struct{ log zerolog.Logger }

func (l httpLog) Write(line []byte) (int, error) {
	l.log.Warn().Str("detail", strings.TrimSpace(string(line))).Msg("HTTP server")
	return len(line), nil
}
