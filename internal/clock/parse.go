package clock

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

func ParseDuration(text string) (time.Duration, error) {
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
