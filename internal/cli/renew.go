package cli

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"example.com/zklock/client"
)

// The name and the token are arguments, here and in release, because flags
// would be filled in from the variables that zklock run exports for its own lock.
type renewCmd struct {
	Name  string `arg:"" help:"The lock."`
	Token string `arg:"" help:"The token that acquire printed."`
	// ZKLOCK_TTL is meant for new leases, and may be lower than this one's.
	TTL  *time.Duration `name:"ttl" env:"-" placeholder:"DURATION" help:"Lengthen the lease to this TTL, which later renewals keep."`
	JSON bool           `name:"json" help:"Print the lease as JSON."`
	serviceFlags
}

func (*renewCmd) Help() string {
	return `Prints nothing on success. Exits 76 if the token no longer holds the lock, or was revoked.

Examples:

	zklock renew deploy "$token" || exit
	zklock renew --ttl 3d deploy "$token"`
}

func (c *renewCmd) Run(ctx context.Context, app *App) error {
	token, err := parseToken(c.Token)
	if err != nil {
		return err
	}
	service, err := c.connect()
	if err != nil {
		return err
	}
	var lease client.Lease
	if c.TTL == nil {
		lease, err = service.Renew(ctx, c.Name, token)
	} else {
		if err := checkTTL(*c.TTL); err != nil {
			return err
		}
		lease, err = service.Lengthen(ctx, c.Name, token, *c.TTL)
	}
	if errors.Is(err, client.ErrNotHolder) && !errors.Is(err, client.ErrRevoked) {
		return &exitError{exitLeaseLost, errors.New(whyNotHolder(ctx, service, c.Name, token))}
	}
	if err != nil || !c.JSON {
		return explain(err)
	}
	return printJSON(app.Stdout, lease)
}

func parseToken(text string) (int64, error) {
	token, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	if err != nil || token < 1 {
		return 0, usageError("%q is not a token; give the number that zklock acquire printed", text)
	}
	return token, nil
}
