package cli

import (
	"context"
	"errors"
	"fmt"
	"time"
)

type watchCmd struct {
	Name string `arg:"" help:"The lock."`
	JSON bool   `name:"json" help:"Print each state as one line of JSON."`
	serviceFlags
}

func (*watchCmd) Help() string {
	return `Prints the state now and after each change, until interrupted. Changes in quick succession may show as one.

Example:

	zklock watch scheduler`
}

func (c *watchCmd) Run(ctx context.Context, app *App) error {
	service, err := c.connect()
	if err != nil {
		return err
	}
	for state, err := range service.Watch(ctx, c.Name) {
		switch {
		case errors.Is(err, context.Canceled):
			return nil
		case err != nil:
			return explain(err)
		case c.JSON:
			err = printJSON(app.Stdout, state)
		default:
			_, err = fmt.Fprintln(app.Stdout, time.Now().Format(time.TimeOnly), describeState(state))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
