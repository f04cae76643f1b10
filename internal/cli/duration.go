package cli

import (
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/alecthomas/kong"
)

var durationType = reflect.TypeFor[time.Duration]()

// durationMapper lets every duration flag take a bare number of seconds too.
var durationMapper = kong.MapperFunc(func(ctx *kong.DecodeContext, target reflect.Value) error {
	var text string
	if err := ctx.Scan.PopValueInto("duration", &text); err != nil {
		return err
	}
	d, err := parseDuration(text)
	target.SetInt(int64(d))
	return err
})

func parseDuration(text string) (time.Duration, error) {
	spelled := strings.TrimSpace(text)
	if _, err := strconv.ParseFloat(spelled, 64); err == nil {
		spelled += "s"
	}
	if number, inDays := strings.CutSuffix(spelled, "d"); inDays {
		if days, err := strconv.ParseFloat(number, 64); err == nil {
			spelled = strconv.FormatFloat(days*24, 'f', -1, 64) + "h"
		}
	}
	d, err := time.ParseDuration(spelled)
	if err != nil || d < 0 {
		return 0, fmt.Errorf("%q is not a duration; write it like 10s, 1m30s, 2d or 2.5 (seconds)", text)
	}
	return d, nil
}
