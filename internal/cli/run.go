package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"example.com/zklock/client"
	"example.com/zklock/internal/lock"
	"example.com/zklock/internal/supervise"
)

// With a TTL of 30s, TERM comes 18.2s after the last renewal that worked: 99% of the
// TTL, less the grace and the 1.5s from KILL to the deadline. The client renews and
// retries often enough for rideOut to fit in that, whenever an outage begins.
const (
	rideOut      = 15 * time.Second
	fullGrace    = 10 * time.Second
	fullGraceTTL = 30 * time.Second // the least that has room for both
)

type runCmd struct {
	Name       string                               `arg:"" help:"The lock."`
	Command    []string                             `arg:"" passthrough:"partial" help:"The program and its arguments, after --. No shell is involved."`
	lockFlags  `set:"ttl=30s" set:"owner=HOST:PID"` //nolint:staticcheck // kong takes one set for each variable
	SkipIfBusy bool                                 `help:"If the lock is busy, print nothing and exit 0. A blocked lock is still an error."`
	Keep       time.Duration                        `placeholder:"DURATION" help:"After a success, leave the lock held until this long after the grant, up to 7d. After a failure, release it."`
	MinHold    time.Duration                        `placeholder:"0" help:"Stay, and hold the lock at least this long, even if the command ends sooner or fails."`
	Timeout    time.Duration                        `placeholder:"DURATION" help:"End the command after this long, and exit 124."`
	Linger     time.Duration                        `default:"10s" help:"How long the command's other processes may run on, under the lock, after it has exited."`
	Grace      time.Duration                        `placeholder:"DURATION" help:"Time from TERM to KILL when the command has to end. The default is 10s, or TTL/5 if --ttl is under 30s."`
	serviceFlags
}

func (*runCmd) Help() string {
	return `The lease is renewed while the command runs. If that fails or the lease is revoked, the command and its processes get TERM and then KILL before the lease ends. By default the command rides out 15s without the service, and has 10s to stop. Work that it hands to a service or another user is out of reach, and so, on macOS, is a process that leaves its group. The command finds the lock that was granted in ZKLOCK_NAME, the fencing token in ZKLOCK_TOKEN and, with --max-holders, its slot in ZKLOCK_SLOT. ZKLOCK_PREVIOUS_END, _OWNER and _TOKEN describe the last recorded hold, if there is one.

The exit status is the command's, or 75 lock busy, 69 service unreachable, 76 lease lost or revoked, 77 not permitted, 78 lock blocked, 124 timed out, 64 usage.

Examples:

	zklock run --wait 5m deploy -- ./deploy.sh production
	zklock run --keep 20h --skip-if-busy --timeout 2h nightly -- ./report.sh
	zklock run --block-on failure migrate -- ./migrate.sh
	zklock run --wait forever scheduler -- ./scheduler
	zklock run --wait 1h --max-holders 4 builders -- ./build
	zklock run --wait 1m account-1 --also account-2 -- ./transfer
	zklock run --wait 1h phone-1 --or phone-2 -- ./test-app
	zklock run --wait 5m --priority 10 deploy -- ./deploy.sh hotfix`
}

func (c *runCmd) Run(ctx context.Context, app *App) error {
	// A closed standard error must not end us, nor a full one hold us up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	out := newNotices(app.Stderr)
	defer out.flush()
	if status := (&App{Stderr: out}).report(c.run(ctx, app, out)); status != 0 {
		return &exitError{status: status}
	}
	return nil
}

func (c *runCmd) run(ctx context.Context, app *App, out *notices) error {
	opts, err := c.options()
	if err != nil {
		return err
	}
	if c.Keep > lock.MaxTTL {
		return usageError("--keep is %v; give at most 7d", c.Keep)
	}
	if c.keepPeriod() > lock.MaxTTL {
		return usageError("--min-hold is %v; with --keep, give at most 7d", c.MinHold)
	}
	// KILL comes this long before the deadline, to give it time to act.
	killMargin := c.TTL / 20
	grace := cmp.Or(c.Grace, defaultGrace(c.TTL))
	if most := c.TTL * 2 / 5; grace > most {
		return usageError("--grace is %v, which leaves no time to renew; give at most %v, or a longer --ttl", grace, most)
	}
	opts.StopMargin = grace + killMargin
	opts.RideOut = rideOut
	opts.Keep = c.keepPeriod()
	service, err := c.connect()
	if err != nil {
		return err
	}
	cmd, err := findProgram(c.Command)
	if err != nil {
		return err
	}

	signals := supervise.Catch()
	defer signal.Stop(signals)
	h := &heldLock{service: service, notices: out}
	waiting := &progress{out: app.Stderr, quiet: c.SkipIfBusy} // cron would send mail
	err = c.await(ctx, waiting, service, c.Name, func() (err error) {
		h.lock, err = service.Acquire(ctx, c.Name, opts)
		h.granted = time.Now()
		return err
	})
	if refusal, ok := errors.AsType[*exitError](err); ok && refusal.status == exitBusy && c.SkipIfBusy {
		return nil
	}
	if err == nil {
		h.reportPrevious()
		if err = explain(cmp.Or(ctx.Err(), h.lock.Err())); err != nil {
			_ = h.abandon(ctx, err) // err says why already.
		}
	}
	if err != nil {
		return exitBeforeStart(signals, err)
	}
	marks := []string{"ZKLOCK_NAME=" + h.lock.Lease().Name, "ZKLOCK_TOKEN=" + strconv.FormatInt(h.lock.Token(), 10), c.urlVariable()}
	cmd.Env = append(c.environment(inheritable(os.Environ())), marks...)
	if slot := h.lock.Slot(); slot >= 0 {
		cmd.Env = append(cmd.Env, "ZKLOCK_SLOT="+strconv.Itoa(slot))
	}
	cmd.Env = append(cmd.Env, previousVariables(h.lock.Previous())...)
	return c.supervise(ctx, h, supervise.Command{
		Path: cmd.Path, Args: cmd.Args, Env: cmd.Environ(),
		Signals:   signals,
		Lease:     h.lock.Context(),
		Timeout:   c.Timeout,
		Linger:    c.Linger,
		Grace:     grace,
		TimeLeft:  func() time.Duration { return h.lock.Lease().Remaining() - killMargin },
		Notify:    func(message string) { out.say("%s", message) },
		GuardArgs: []string{"guard"},
		Marks:     marks,
	})
}

// keepPeriod is for how long after the grant a success leaves the lock taken.
func (c *runCmd) keepPeriod() time.Duration {
	if c.Keep == 0 {
		return 0
	}
	return max(c.Keep, c.MinHold)
}

// defaultGrace leaves most of a short lease for renewing it.
func defaultGrace(ttl time.Duration) time.Duration {
	if ttl < fullGraceTTL {
		return ttl / 5
	}
	return fullGrace
}

// exitBeforeStart ends a run whose command never started. If a signal was the
// reason, the process ends as that signal would have ended it.
func exitBeforeStart(signals <-chan os.Signal, err error) error {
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

// supervise runs the command, and gives up the lock once nothing of it is left.
func (c *runCmd) supervise(ctx context.Context, h *heldLock, cmd supervise.Command) error {
	result, err := supervise.Run(cmd)
	if errors.Is(err, supervise.ErrSurvived) {
		return &exitError{exitLeaseLost, fmt.Errorf("%w; the lock is left to expire", err)}
	}
	if err != nil {
		if failure, ok := errors.AsType[*supervise.StartError](err); ok {
			err = cannotRun(cmd.Args[0], failure.Err)
		}
		if lost := h.abandon(ctx, err); lost != nil {
			return explain(lost)
		}
		return err
	}

	lostEarly := h.lock.Err()
	ending := endingOf(result, lostEarly)
	if ending.End == client.Released && time.Since(h.granted) < c.keepPeriod() {
		return h.keep(ctx)
	}
	staying := lostEarly == nil && result.Interrupt == supervise.NotInterrupted && time.Since(h.granted) < c.MinHold
	if staying {
		h.stay(ctx, c.MinHold-time.Since(h.granted))
	}
	lost := h.release(ctx, ending)
	if result.Interrupt != supervise.NotInterrupted {
		if lost != nil {
			h.notices.say("warning: %v", lost)
		}
		h.notices.flush()
		result.Interrupt.Raise()
	}
	switch {
	case lost != nil && !staying:
		return explain(lost)
	case lost != nil:
		h.notices.say("warning: --min-hold was cut short: %v", lost)
	}
	if result.TimedOut {
		return &exitError{status: exitTimedOut}
	}
	return &exitError{status: result.Status}
}

// endingOf takes a job that zklock had to stop for a failure, whatever its exit status.
func endingOf(result supervise.Result, lost error) client.Ending {
	reason := fmt.Sprintf("exit status %d", result.Status)
	if result.Signal != "" {
		reason = "signal " + result.Signal
	}
	switch {
	case result.TimedOut:
		reason += " after the timeout"
	case lost != nil:
		reason += "; " + lost.Error()
	case result.Status == 0:
		return client.Ending{End: client.Released}
	}
	return client.Ending{End: client.Failed, Reason: reason}
}

// guardCmd is the second process of a zklock run.
type guardCmd struct{}

func (*guardCmd) Run(app *App) error { return supervise.Guard(app.Stdin, app.Stdout, app.Stderr) }
