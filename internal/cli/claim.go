package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/alecthomas/kong"
	"golang.org/x/term"
	"golang.org/x/text/width"

	"example.com/zklock/client"
)

// quietWait is how long a wait lasts before it is worth a line on the terminal.
const quietWait = 300 * time.Millisecond

// claimFlags are common to run and acquire.
type claimFlags struct {
	TTL      time.Duration     `name:"ttl" default:"10s" help:"How long the lease lasts without a renewal."`
	Wait     waitFlag          `default:"0" placeholder:"0" help:"How long to wait for the lock, or 'forever'."`
	Shared   bool              `help:"Hold the lock together with other shared holders."`
	Owner    string            `placeholder:"LABEL" help:"Label shown to others. The default is HOST:PID."`
	Metadata map[string]string `mapsep:"none" placeholder:"K=V" help:"Text shown to others. May be repeated."`
}

type waitFlag time.Duration

func (w *waitFlag) Decode(ctx *kong.DecodeContext) error {
	var text string
	if err := ctx.Scan.PopValueInto("duration", &text); err != nil {
		return err
	}
	if strings.EqualFold(strings.TrimSpace(text), "forever") {
		*w = waitFlag(client.Forever)
		return nil
	}
	d, err := parseDuration(text)
	if err != nil {
		return fmt.Errorf("%w, or forever", err)
	}
	*w = waitFlag(d)
	return nil
}

func (f *claimFlags) options() (client.Options, error) {
	if f.TTL < time.Second || f.TTL > time.Hour {
		return client.Options{}, usageError("--ttl is %v; give 1s to 1h", f.TTL)
	}
	return client.Options{TTL: f.TTL, Wait: time.Duration(f.Wait), Shared: f.Shared, Owner: f.Owner, Metadata: f.Metadata}, nil
}

// await runs an acquisition, shows its progress and explains its failure.
func (f *claimFlags) await(ctx context.Context, app *App, c *client.Client, name string, acquire func() error) error {
	terminated := make(chan os.Signal, 1)
	signal.Notify(terminated, syscall.SIGTERM)
	erase := f.showWait(ctx, app, c, name)
	err := acquire()
	erase()
	signal.Stop(terminated)
	if err != nil && len(terminated) > 0 {
		return &exitError{status: exitTerminated}
	}
	return explainRefusal(name, err)
}

// explainRefusal is explain for an acquisition, and says who is in the way.
func explainRefusal(name string, err error) error {
	refusal, ok := errors.AsType[*client.Error](err)
	if !ok || !errors.Is(err, client.ErrHeld) || len(refusal.Holders) == 0 {
		return explain(err)
	}
	return &exitError{exitBusy, fmt.Errorf("%q is held by %s; try later, or give a longer --wait",
		name, describeHolders(refusal.Holders, len(refusal.Holders)))}
}

// showWait keeps a line on the terminal that says whom we are waiting for.
func (f *claimFlags) showWait(ctx context.Context, app *App, c *client.Client, name string) (erase func()) {
	if f.Wait == 0 || !isTerminal(app.Stderr) {
		return func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	shown := false
	show := func(line string) {
		shown = true
		fmt.Fprint(app.Stderr, "\r\x1b[K", fitLine(app.Stderr.(*os.File), "zklock: "+line))
	}
	var watcher sync.WaitGroup
	watcher.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(quietWait):
			}
			for state, err := range c.Watch(ctx, name) {
				switch {
				case errors.Is(err, client.ErrUnavailable):
					show("still trying; " + printable(err.Error()))
				case err != nil:
					return
				case state.Held():
					show(fmt.Sprintf("waiting for %s; %d in the queue", describeHolders(state.Holders, state.HolderCount), state.WaiterCount))
				}
			}
		}
	})
	return func() {
		cancel()
		watcher.Wait()
		if shown {
			fmt.Fprint(app.Stderr, "\r\x1b[K")
		}
	}
}

// fitLine cuts a line that would wrap, since only its last row could be erased.
func fitLine(terminal *os.File, line string) string {
	columns, _, err := term.GetSize(int(terminal.Fd()))
	if err != nil || columns == 0 {
		columns = 80
	}
	for i, r := range line {
		if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
			columns--
		}
		if columns--; columns <= 0 {
			return line[:i]
		}
	}
	return line
}
