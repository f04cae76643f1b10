package clock

import (
	"testing"
	"time"
)

func TestTheLargerOfTheTwoClocksCounts(t *testing.T) {
	start := Now()
	for _, c := range []struct {
		name                  string
		monotonic, boot, want time.Duration
	}{
		{"a suspend", time.Second, time.Hour, time.Hour},
		{"a boot clock that cannot be read", time.Second, 0, time.Second},
		{"a wall clock that was set back", time.Second, -time.Hour, time.Second},
		{"an earlier instant", -time.Second, -time.Hour, -time.Second},
	} {
		if got := (Instant{start.Monotonic.Add(c.monotonic), start.boot + c.boot}).Sub(start); got != c.want {
			t.Errorf("%s gave %v, want %v", c.name, got, c.want)
		}
	}
}

func TestTheBootClockRuns(t *testing.T) {
	const pause = 20 * time.Millisecond
	before := Boot()
	time.Sleep(pause)
	if passed := Boot() - before; passed < pause/2 || passed > time.Hour {
		t.Errorf("it counted %v during a pause of %v", passed, pause)
	}
}
