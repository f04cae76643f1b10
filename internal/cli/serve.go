package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/term"

	"example.com/zklock/internal/server"
	"example.com/zklock/zkstore"
)

// replicaFlags are common to serve and dev.
type replicaFlags struct {
	Listen           string        `default:"127.0.0.1:8080" help:"Address to serve HTTP on."`
	ZKRoot           string        `name:"zk-root" default:"/zklock" help:"Path of the tree in ZooKeeper. Replicas with one root share their locks."`
	ZKSessionTimeout time.Duration `name:"zk-session-timeout" default:"5s" help:"How long a dead replica's waiters stay in their queues."`
	RequestTimeout   time.Duration `default:"5s" help:"Time within which any request is answered, its wait aside."`
	MaxWaiters       int           `default:"20000" help:"Most requests that may wait on this replica at once. More get 429."`
	Reuse            bool          `negatable:"" hidden:"" help:"Has no effect."`
	MinToken         int64         `placeholder:"TOKEN" help:"Grant nothing while the ensemble is at or below this token, as after a wipe."`
	LogLevel         string        `default:"info" enum:"debug,info,warn,error" help:"One of ${enum}."`
	LogFormat        string        `default:"auto" enum:"auto,json,text" help:"One of ${enum}; auto is text on a terminal and JSON elsewhere."`
	httpFlags
}

func (f *replicaFlags) config(app *App) (server.Config, error) {
	if f.RequestTimeout < 100*time.Millisecond || f.RequestTimeout > time.Hour {
		return server.Config{}, usageError("--request-timeout is %v; give 100ms to 1h", f.RequestTimeout)
	}
	log := f.logger(app.Stderr)
	cfg := server.Config{
		Listen: f.Listen, Timeout: f.RequestTimeout, Spec: app.Spec, Version: app.version(), Log: log,
		Store: zkstore.Config{
			Root: f.ZKRoot, SessionTimeout: f.ZKSessionTimeout, MaxWaiters: f.MaxWaiters, Timeout: f.RequestTimeout,
			MinToken: f.MinToken, Log: log,
		},
	}
	err := f.apply(&cfg)
	return cfg, err
}

func (f *replicaFlags) logger(out io.Writer) zerolog.Logger {
	zerolog.TimeFieldFormat = "2006-01-02T15:04:05.000Z07:00"
	if terminal := isTerminal(out); f.LogFormat == "text" || f.LogFormat == "auto" && terminal {
		out = zerolog.ConsoleWriter{Out: out, NoColor: !terminal, TimeFormat: time.TimeOnly}
	}
	level, _ := zerolog.ParseLevel(f.LogLevel) // checked by the enum
	return zerolog.New(out).Level(level).With().Timestamp().Logger()
}

func isTerminal(out io.Writer) bool {
	file, ok := out.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

type serveCmd struct {
	ZK         []string `name:"zk" required:"" placeholder:"HOST:PORT" help:"ZooKeeper servers, separated by commas."`
	ZKMaxConns int      `name:"zk-max-conns" hidden:"" help:"Has no effect."`
	zkSecurityFlags
	replicaFlags `set:"drain=5s"`
	accessFlags
}

func (c *serveCmd) Run(ctx context.Context, app *App) error {
	cfg, err := c.config(app)
	if err != nil {
		return err
	}
	cfg.Store.Servers = c.ZK
	if err := c.secure(&cfg.Store); err != nil {
		return usageError("%w", err)
	}
	if err := cfg.Store.Validate(); err != nil {
		return usageError("%w", err)
	}
	if err := c.restrict(&cfg); err != nil {
		return err
	}
	listener, err := server.Listen(cfg)
	if errors.Is(err, server.ErrExposed) {
		return usageError("%w", err)
	}
	if err != nil {
		return err
	}
	return server.Run(ctx, listener, cfg)
}
