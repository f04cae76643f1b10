package cli

import (
	"context"
	"strconv"
	"strings"
)

// The name and the token are arguments, here and in release, because flags
// would be filled in from the variables that zklock run exports for its own lock.
type renewCmd struct {
	Name  string `arg:"" help:"The lock."`
	Token string `arg:"" help:"The token that acquire printed."`
	JSON  bool   `name:"json" help:"Print the lease as JSON."`
	serviceFlags
}

func (*renewCmd) Help() string {
	return `Prints nothing on success. Exits 76 if the token no longer holds the lock.

Example:

	zklock renew deploy "$token" || exit`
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
	lease, err := service.Renew(ctx, c.Name, token)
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
