package handlers

import (
	"context"
	"math"
)

// This is a route of its own, because another parameter of GET /locks/{name} would
// change the signature of that call in generated SDKs.
const holdersPrefix = "/holders/"

var holdersParams = params{
	skipParam("skip_holders", func(in *input) *int { return &in.skip.Holders }),
	skipParam("skip_waiters", func(in *input) *int { return &in.skip.Waiters }),
}

func skipParam(name string, field func(*input) *int) param {
	return scalar(name, numberKind, func(text string) (int, error) {
		n, ok := parseWhole(text)
		if !ok || n < 0 || n > math.MaxInt32 {
			return 0, invalid("%s is %s; send a whole number from 0 to %d", name, quote(text), math.MaxInt32)
		}
		return int(n), nil
	}, field)
}

func (a *api) holders(ctx context.Context, c *call) error {
	name, in, err := c.namedInput(holdersPrefix, holdersParams)
	if err != nil {
		return err
	}
	if err := c.admit(0); err != nil {
		return err
	}
	state, err := a.store.InspectPast(ctx, name, in.skip)
	if err != nil {
		return err
	}
	return sendState(c, state)
}
