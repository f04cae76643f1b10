package cli

import (
	"context"
	"fmt"
	"os/signal"
	"syscall"

	"example.com/zklock/client"
)

type acquireCmd struct {
	Name string `arg:"" help:"The lock."`
	lockFlags
	JSON bool `name:"json" help:"Print the whole lease as JSON."`
	serviceFlags
}

func (*acquireCmd) Help() string {
	return `Nothing renews the lease: call zklock renew in time, or use zklock run. The slot that --max-holders gives is in the output of --json.

Examples:

	token=$(zklock acquire --ttl 5m deploy) || exit
	zklock release deploy "$token"`
}

func (c *acquireCmd) Run(ctx context.Context, app *App) error {
	opts, err := c.options()
	if err != nil {
		return err
	}
	service, err := c.connect()
	if err != nil {
		return err
	}
	var lease client.Lease
	if err := c.await(ctx, app, service, c.Name, func() (err error) {
		lease, err = service.Grant(ctx, c.Name, opts)
		return err
	}); err != nil {
		return err
	}
	signal.Ignore(syscall.SIGPIPE) // A closed pipe must not end us before the release below.
	if c.JSON {
		err = printJSON(app.Stdout, lease)
	} else {
		_, err = fmt.Fprintln(app.Stdout, lease.Token)
	}
	if err != nil {
		// Nobody has learnt the token. If the release fails, the lease expires.
		_ = service.Release(context.WithoutCancel(ctx), c.Name, lease.Token)
	}
	return err
}
