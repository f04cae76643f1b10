package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/alecthomas/kong"

	"example.com/zklock/client"
	"example.com/zklock/internal/clock"
	"example.com/zklock/internal/lock"
)

// reasonKey is where a grant's metadata has its --reason.
const reasonKey = "reason"

// lockFlags are common to run and acquire.
type lockFlags struct {
	TTL        time.Duration  `name:"ttl" default:"${ttl}" help:"How long the lease lasts without a renewal, up to 7d."`
	Wait       waitFlag       `default:"0" placeholder:"0" help:"How long to wait for the lock, or 'forever'."`
	Shared     bool           `help:"Hold the lock together with other shared holders."`
	MaxHolders *int           `placeholder:"N" help:"Share the lock among at most N holders, each with a slot of its own."`
	Also       []string       `sep:"none" placeholder:"NAME" help:"Another lock to take at the same time, with the same token. May be repeated."`
	Or         []string       `sep:"none" placeholder:"NAME" help:"Another lock that will do instead. The first whose turn comes is taken. May be repeated."`
	Priority   priorityFlag   `placeholder:"0" help:"From -100 to 100. A higher one goes first in the queue, and a lower one can wait for ever."`
	Owner      string         `placeholder:"LABEL" help:"Label shown to others. The default is ${owner}."`
	Reason     string         `placeholder:"TEXT" help:"Why the lock is taken. It is shown to whoever has to wait, and in the history."`
	Metadata   []string       `sep:"none" placeholder:"K=V" help:"Text shown to others. May be repeated."`
	NoHistory  bool           `help:"Keep no record of this hold."`
	BlockOn    client.BlockOn `placeholder:"END" help:"Leave the lock blocked until zklock clear if the hold ends badly: 'expiry', or 'failure', which includes expiry."`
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
	d, err := clock.ParseDuration(text)
	if err != nil {
		return fmt.Errorf("%w, or forever", err)
	}
	*w = waitFlag(d)
	return nil
}

type priorityFlag int

// Decode takes the next argument as it is, since the parser would read -5 as a flag.
func (p *priorityFlag) Decode(ctx *kong.DecodeContext) error {
	token := ctx.Scan.Pop()
	if token.IsEOL() {
		return fmt.Errorf("give a whole number from -%d to %[1]d", lock.MaxPriority)
	}
	text := fmt.Sprint(token.Value)
	n, err := strconv.Atoi(strings.TrimSpace(text))
	if err != nil || n < -lock.MaxPriority || n > lock.MaxPriority {
		return fmt.Errorf("%q is not a whole number from -%d to %[2]d", text, lock.MaxPriority)
	}
	*p = priorityFlag(n)
	return nil
}

func (f *lockFlags) options() (client.Options, error) {
	opts := client.Options{
		TTL: f.TTL, Wait: time.Duration(f.Wait), Shared: f.Shared, Also: f.Also, Owner: f.Owner, Metadata: map[string]string{},
		History: !f.NoHistory, BlockOn: f.BlockOn, Or: f.Or, Priority: int(f.Priority),
	}
	for _, pair := range f.Metadata {
		key, value, ok := strings.Cut(pair, "=")
		if !ok {
			return opts, usageError("--metadata is %q; write it as KEY=VALUE", pair)
		}
		opts.Metadata[key] = value
	}
	if f.Reason != "" {
		opts.Metadata[reasonKey] = f.Reason
	}
	if f.MaxHolders != nil {
		opts.MaxHolders = *f.MaxHolders
		if opts.MaxHolders < 1 || opts.MaxHolders > lock.MaxLimit {
			return opts, usageError("--max-holders is %d; give 1 to %d", opts.MaxHolders, lock.MaxLimit)
		}
		if len(f.Also) > 0 {
			return opts, usageError("--max-holders cannot be combined with --also; take the semaphore with a zklock run of its own")
		}
	}
	return opts, cmp.Or(checkTTL(f.TTL), f.checkOr(), f.checkBlockOn())
}

func (f *lockFlags) checkOr() error {
	switch {
	case len(f.Or) == 0:
	case len(f.Also) > 0:
		return usageError("--or takes one of the names, and --also all of them; give only one of the two")
	case f.MaxHolders != nil:
		return usageError("--max-holders cannot be combined with --or; a semaphore's slots are a pool already")
	}
	return nil
}

func (f *lockFlags) checkBlockOn() error {
	switch {
	case f.BlockOn == "":
	case f.BlockOn != client.OnExpiry && f.BlockOn != client.OnFailure:
		return usageError("--block-on is %q; give expiry, or failure, which includes that", f.BlockOn)
	case f.NoHistory:
		return usageError("--block-on needs the hold to be recorded; leave out --no-history")
	case f.Shared || f.MaxHolders != nil:
		return usageError("--block-on is for exclusive holds; leave out --shared and --max-holders")
	}
	return nil
}

func checkTTL(ttl time.Duration) error {
	if ttl < lock.MinTTL || ttl > lock.MaxTTL {
		return usageError("--ttl is %v; give 1s to 7d", ttl)
	}
	return nil
}

// await runs an acquisition, shows its progress and explains its failure.
func (f *lockFlags) await(ctx context.Context, p *progress, c *client.Client, name string, acquire func() error) error {
	terminated := make(chan os.Signal, 1)
	signal.Notify(terminated, syscall.SIGTERM)
	erase := f.showWait(ctx, p, c, name)
	err := acquire()
	erase()
	signal.Stop(terminated)
	if err != nil && len(terminated) > 0 {
		return &exitError{status: exitTerminated}
	}
	return f.explainRefusal(name, err)
}
