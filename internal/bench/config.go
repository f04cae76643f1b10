package bench

import (
	"cmp"
	"fmt"
	"time"
)

// The workloads.
const (
	Saturate = "saturate"
	Mission  = "mission"
	Renew    = "renew"
	Hot      = "hot"
	Hold     = "hold"
	Flood    = "flood"
	Keep     = "keep"
	Idle     = "idle"
)

// Config describes a run. A zero field takes the workload's default.
type Config struct {
	Workload string
	Duration time.Duration
	TTL      time.Duration
	Clients  int // saturate, renew, hold, keep
	Rate     int // acquires a second: mission, flood, hold, keep
	Names    int // mission
	Waiters  int // hot
	Leases   int // hold, flood, keep
	Sample   int // hold: how many locks are watched as they expire
	// NoRenew makes hold abandon each lease as soon as it is granted.
	NoRenew bool
	// SharedConnections lets a flood take the connections of the holders, whose
	// renewals then have to open new ones.
	SharedConnections bool
	// OnTick, if set, is called once a second, from one goroutine.
	OnTick func(Tick)
}

// WithDefaults fills in the zero fields.
func (c Config) WithDefaults() Config {
	duration, ttl, rate, leases, clients := 10*time.Second, 10*time.Second, 1000, 500, 64
	switch c.Workload {
	case Mission:
		duration = time.Minute
	case Flood:
		duration, rate = 30*time.Second, 5000
	case Hold:
		duration, ttl, rate, leases = time.Minute, time.Minute, 500, 20000
	case Keep:
		duration, rate, leases, clients = 30*time.Second, 2000, 20000, 4096
	}
	c.Duration, c.TTL = cmp.Or(c.Duration, duration), cmp.Or(c.TTL, ttl)
	c.Rate, c.Leases = cmp.Or(c.Rate, rate), cmp.Or(c.Leases, leases)
	c.Clients, c.Waiters = cmp.Or(c.Clients, clients), cmp.Or(c.Waiters, 100)
	c.Names, c.Sample = cmp.Or(c.Names, 20000), cmp.Or(c.Sample, 2000)
	return c
}

// Validate checks a Config that has its defaults. Errors name the flags.
func (c Config) Validate() error {
	if workloads[c.Workload] == nil {
		return fmt.Errorf("there is no workload %q", c.Workload)
	}
	for _, count := range []struct {
		flag        string
		value, most int
	}{
		{"clients", c.Clients, 20_000}, {"waiters", c.Waiters, 20_000}, {"sample", c.Sample, 20_000},
		{"rate", c.Rate, 1_000_000}, {"names", c.Names, 1_000_000}, {"leases", c.Leases, 1_000_000},
	} {
		if count.value < 1 || count.value > count.most {
			return fmt.Errorf("--%s is %d; give 1 to %d", count.flag, count.value, count.most)
		}
	}
	switch {
	case c.TTL < time.Second || c.TTL > time.Hour:
		return fmt.Errorf("--ttl is %v; give 1s to 1h", c.TTL)
	case c.Duration <= 0 || c.Duration > 24*time.Hour:
		return fmt.Errorf("--duration is %v; give up to 24h", c.Duration)
	case c.Workload == Mission && c.TTL < 2*missionRenewal:
		return fmt.Errorf("--ttl is %v, but mission renews every %v; give %v or more", c.TTL, missionRenewal, 2*missionRenewal)
	}
	return nil
}

// renewalPeriod is what the service advises in renew_after_seconds.
func (c Config) renewalPeriod() time.Duration { return c.TTL * 3 / 10 }
