package cli

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"example.com/zklock/internal/clock"
)

// parseMoment reads a time as people give it. One without a zone is in that of now.
func parseMoment(text string, now time.Time) (time.Time, error) {
	moment, ok := readMoment(strings.TrimSpace(text), now)
	if !ok || moment.Unix() < 0 {
		return time.Time{}, fmt.Errorf("%q is not a time from 1970 on; write it like 03:12, 10m (ago), '2026-03-01 03:12' or 2026-03-01T03:12:00Z", text)
	}
	return moment, nil
}

func readMoment(text string, now time.Time) (time.Time, bool) {
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		return time.Time{}, false // 0312 may be a time of day, or seconds.
	}
	if ago, err := clock.ParseDuration(strings.TrimSuffix(text, " ago")); err == nil {
		return now.Add(-ago), true
	}
	for _, layout := range []string{"15:04", time.TimeOnly} {
		if clock, err := time.Parse(layout, text); err == nil {
			return latestAt(clock, now), true
		}
	}
	text = strings.ToUpper(text)
	for _, layout := range []string{time.RFC3339, "2006-01-02 15:04:05Z07:00", "2006-01-02 15:04", time.DateTime} {
		if moment, err := time.ParseInLocation(layout, text, now.Location()); err == nil {
			return moment, true
		}
	}
	// Go takes an abbreviation that it does not know for UTC.
	moment, err := time.ParseInLocation(localLayout, text, now.Location())
	return moment, err == nil && (moment.Location() == now.Location() || moment.Location() == time.UTC)
}

// latestAt is the last time up to now that the local clock showed this time of day. It
// steps back by minutes, since a change of the clocks skips or repeats some.
func latestAt(clock, now time.Time) time.Time {
	t := now.Truncate(time.Minute).Add(time.Duration(clock.Second()) * time.Second)
	for t.After(now) || t.Hour() != clock.Hour() || t.Minute() != clock.Minute() {
		t = t.Add(-time.Minute)
	}
	return t
}
