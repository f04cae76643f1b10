package cli

import (
	"reflect"
	"time"

	"github.com/alecthomas/kong"

	"example.com/zklock/internal/clock"
)

var durationType = reflect.TypeFor[time.Duration]()

// durationMapper lets every duration flag take a bare number of seconds too.
var durationMapper = kong.MapperFunc(func(ctx *kong.DecodeContext, target reflect.Value) error {
	var text string
	if err := ctx.Scan.PopValueInto("duration", &text); err != nil {
		return err
	}
	d, err := clock.ParseDuration(text)
	target.SetInt(int64(d))
	return err
})
