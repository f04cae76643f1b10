package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/alecthomas/kong"

	"example.com/zklock/client"
	"example.com/zklock/internal/supervise"
)

type runCmd struct {
	Name    string   `arg:"" help:"The lock."`
	Command []string `arg:"" passthrough:"partial" help:"The program and its arguments, after --. No shell is involved."`
	claimFlags
	MinHold time.Duration `placeholder:"0" help:"Keep the lock at least this long, even if the command ends sooner."`
	Grace   time.Duration `placeholder:"TTL/5" help:"Time from TERM to KILL when the command has to end. The default is at most 10s."`
	serviceFlags
}

func (*runCmd) Help() string {
	return `The lease is renewed while the command runs. If that fails or the lease is revoked, the command's whole process group gets TERM and then KILL before the lease ends. The command finds the lock in ZKLOCK_NAME, the fencing token in ZKLOCK_TOKEN and, with --max-holders, its slot in ZKLOCK_SLOT.

The exit status is the command's, or 75 lock busy, 69 service unreachable, 76 lease lost or revoked, 77 not permitted, 64 usage.

Examples:

	zklock run --wait 5m deploy -- ./deploy.sh production
	zklock run --min-hold 30s nightly-report -- ./report
	zklock run --wait forever scheduler -- ./scheduler
	zklock run --wait 1h --max-holders 4 builders -- ./build
	zklock run --wait 1m account-1 --also account-2 -- ./transfer`
}

func (c *runCmd) Run(ctx context.Context, app *App, parsed *kong.Context) error {
	opts, err := c.options()
	if err != nil {
		return err
	}
	// KILL comes this long before the deadline, to give it time to act.
	killMargin := c.TTL / 20
	grace := cmp.Or(c.Grace, min(c.TTL/5, 10*time.Second))
	if most := c.TTL * 2 / 5; grace > most {
		return usageError("--grace is %v, which leaves no time to renew; give at most %v, or a longer --ttl", grace, most)
	}
	opts.StopMargin = grace + killMargin
	service, err := c.connect()
	if err != nil {
		return err
	}
	cmd, err := c.find(parsed.Args)
	if err != nil {
		return err
	}

	signals := supervise.Catch()
	defer signal.Stop(signals)
	var lock *client.Lock
	err = c.await(ctx, app, service, c.Name, func() (err error) {
		lock, err = service.Acquire(ctx, c.Name, opts)
		return err
	})
	if err == nil {
		if err = explain(cmp.Or(ctx.Err(), lock.Err())); err != nil {
			_ = c.release(ctx, app, lock)
		}
	}
	if err != nil {
		return abandoned(signals, err)
	}
	cmd.Env = append(c.environment(inheritable(os.Environ())),
		"ZKLOCK_NAME="+lock.Lease().Name, "ZKLOCK_TOKEN="+strconv.FormatInt(lock.Token(), 10))
	if slot := lock.Slot(); slot >= 0 {
		cmd.Env = append(cmd.Env, "ZKLOCK_SLOT="+strconv.Itoa(slot))
	}
	return c.supervise(ctx, app, lock, supervise.Command{
		Path: cmd.Path, Args: cmd.Args, Env: cmd.Environ(),
		Signals:   signals,
		Stop:      lock.Context().Done(),
		Grace:     grace,
		TimeLeft:  func() time.Duration { return lock.Lease().Remaining() - killMargin },
		Notify:    func(message string) { app.warn("%s", message) },
		GuardArgs: []string{"guard"},
	})
}

// abandoned ends a run whose command never started, by the signal if there was one.
func abandoned(signals <-chan os.Signal, err error) error {
	select {
	case sig := <-signals:
		if sig == syscall.SIGTERM {
			return &exitError{status: exitTerminated}
		}
		supervise.BySignal.Raise()
	default:
	}
	return err
}

// inheritable drops the terms that would change what a nested run means, and
// the slot of an outer run, which does not go with this run's token.
func inheritable(env []string) []string {
	return without(env, "ZKLOCK_SHARED", "ZKLOCK_MIN_HOLD", "ZKLOCK_WAIT", "ZKLOCK_GRACE",
		"ZKLOCK_MAX_HOLDERS", "ZKLOCK_ALSO", "ZKLOCK_REASON", "ZKLOCK_SLOT")
}

func without(env []string, names ...string) []string {
	return slices.DeleteFunc(env, func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(names, name)
	})
}

// find looks the command up before the lock is asked for. It takes the words
// from the raw arguments, because the parser alters bytes that are not UTF-8.
func (c *runCmd) find(args []string) (*exec.Cmd, error) {
	words := args[len(args)-len(c.Command):]
	if len(words) > 0 && words[0] == "--" {
		words = words[1:]
	}
	if len(words) == 0 {
		return nil, usageError("there is no command to run; write zklock run NAME -- COMMAND")
	}
	path, err := exec.LookPath(words[0])
	if err != nil {
		return nil, cannotRun(words[0], errors.Unwrap(err))
	}
	return &exec.Cmd{Path: path, Args: words}, nil
}

func cannotRun(program string, cause error) error {
	status := exitCannotExecute
	if errors.Is(cause, exec.ErrNotFound) || errors.Is(cause, fs.ErrNotExist) {
		status = exitNotFound
	}
	return &exitError{status, fmt.Errorf("cannot run %q: %s", program, printable(cause.Error()))}
}

// supervise runs the command, and gives up the lock once nothing of it is left.
func (c *runCmd) supervise(ctx context.Context, app *App, lock *client.Lock, cmd supervise.Command) error {
	holdUntil := time.Now().Add(c.MinHold)
	result, err := supervise.Run(cmd)
	if errors.Is(err, supervise.ErrSurvived) {
		return &exitError{exitLeaseLost, fmt.Errorf("%w; the lock is left to expire", err)}
	}

	held := false
	if rest := time.Until(holdUntil); err == nil && rest > 0 && lock.Err() == nil && result.Interrupt == supervise.NotInterrupted {
		held = true
		select {
		case <-time.After(rest):
		case <-lock.Context().Done():
		case <-ctx.Done():
		}
	}
	lost := c.release(ctx, app, lock)
	if failure, ok := errors.AsType[*supervise.StartError](err); ok {
		return cannotRun(cmd.Args[0], failure.Err)
	}
	if result.Interrupt != supervise.NotInterrupted {
		if lost != nil {
			app.warn("warning: %v", lost)
		}
		result.Interrupt.Raise()
	}
	switch {
	case lost != nil && !held:
		return explain(lost)
	case lost != nil:
		app.warn("warning: --min-hold was cut short: %v", lost)
	case err != nil:
		return err
	}
	if result.Status == 0 {
		return nil
	}
	return &exitError{status: result.Status}
}

// release returns an error only if the lease was lost. Any other failure costs
// others one TTL, and must not hide the command's status.
func (c *runCmd) release(ctx context.Context, app *App, lock *client.Lock) error {
	err := lock.Release(context.WithoutCancel(ctx))
	if err == nil || errors.Is(err, client.ErrLeaseLost) {
		return err
	}
	app.warn("warning: %q was not released, and is left to expire: %v", c.Name, err)
	return nil
}

// guardCmd is the second process of a zklock run.
type guardCmd struct{}

func (*guardCmd) Run(app *App) error { return supervise.Guard(app.Stdin, app.Stdout) }
