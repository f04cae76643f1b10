package server

import (
	"errors"
	"net/http"
	"net/http/pprof"

	"example.com/zklock/handlers"
)

var errPprofExposed = errors.New("profiles need no key; use an address like 127.0.0.1:6060, and a tunnel to reach it")

// servePprof serves Go's profiles on their own port, if one is configured. It
// leaves out /debug/pprof/cmdline, since arguments may be secret.
func servePprof(cfg Config) (stop func(), err error) {
	if cfg.PprofListen == "" {
		return func() {}, nil
	}
	listener, err := listen("--pprof-listen", cfg.PprofListen, errPprofExposed)
	if err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /debug/pprof/", pprof.Index)
	mux.HandleFunc("GET /debug/pprof/profile", pprof.Profile)
	mux.HandleFunc("GET /debug/pprof/trace", pprof.Trace)
	server := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if !new(handlers.Hosts).Allow(r.Host) {
				http.Error(w, "use localhost or an IP address", http.StatusForbidden)
				return
			}
			mux.ServeHTTP(w, r)
		}),
		ReadHeaderTimeout: cfg.Timeout,
		IdleTimeout:       idleTimeout,
		ErrorLog:          errorLog(cfg.Log),
	}
	go func() { _ = server.Serve(listener) }() // ends with stop
	cfg.Log.Info().Stringer("pprof", listener.Addr()).Msg("profiles are on")
	return func() { _ = server.Close() }, nil
}
