package bench

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Result is what a run measured.
type Result struct {
	Workload    string  `json:"workload"`
	Prefix      string  `json:"prefix"` // of every lock name used
	TTLSeconds  float64 `json:"ttl_seconds"`
	Clients     int     `json:"clients,omitempty"`
	Waiters     int     `json:"waiters,omitempty"`
	MaxHolders  int     `json:"max_holders,omitempty"`
	Leases      int     `json:"leases,omitempty"`
	OfferedRate int     `json:"offered_rate,omitempty"`
	Interrupted bool    `json:"interrupted"`

	// Done units of work were completed within the measured Seconds.
	Unit    string  `json:"unit"`
	Done    int64   `json:"done"`
	Seconds float64 `json:"seconds"`
	Rate    float64 `json:"rate"`

	Operations []Operation      `json:"operations"`
	Errors     map[string]int64 `json:"errors"` // by code
	// LeasesLost counts holders that got 410 or could not renew in time.
	LeasesLost int64 `json:"leases_lost"`
	// Early counts leases seen to be gone before their holder's deadline.
	Early int64 `json:"early"`
	// Breaches counts failures of exclusion by kind. It is nil if the workload looks for none.
	Breaches map[string]int64 `json:"breaches,omitzero"`
	Expiry   *Expiry          `json:"expiry,omitempty"`
	Timeline []Tick           `json:"timeline"`
}

// Operation sums up the requests of one kind that ended one way.
type Operation struct {
	Name    string `json:"name"`
	Outcome string `json:"outcome"` // CodeOK or an error's code
	Latency
}

// Latency is a distribution in milliseconds.
type Latency struct {
	Count int64   `json:"count"`
	P50   float64 `json:"p50_ms"`
	P90   float64 `json:"p90_ms"`
	P99   float64 `json:"p99_ms"`
	P999  float64 `json:"p999_ms"`
	Max   float64 `json:"max_ms"`
}

// Expiry says when abandoned locks were seen free.
type Expiry struct {
	Watched  int64   `json:"watched"`
	Overdue  int64   `json:"overdue"`  // never seen free, and so not in Lateness
	Lateness Latency `json:"lateness"` // after the holder's deadline
}

// Tick is a run's state at one moment. Done and Errors count from its start.
type Tick struct {
	Seconds float64 `json:"seconds"`
	Phase   string  `json:"phase"`
	Done    int64   `json:"done"`
	Errors  int64   `json:"errors"`
	Backlog int64   `json:"backlog"`
}

// Latency is zero if no such request had this outcome.
func (r *Result) Latency(op, code string) Latency {
	for _, o := range r.Operations {
		if o.Name == op && o.Outcome == code {
			return o.Latency
		}
	}
	return Latency{}
}

// ErrorSummary lists the errors by code, or says "none".
func (r *Result) ErrorSummary() string { return summarize(r.Errors) }

// BreachSummary lists the breaches by kind, or says "none".
func (r *Result) BreachSummary() string { return summarize(r.Breaches) }

func summarize(counts map[string]int64) string {
	var parts []string
	for _, code := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprintf("%d %q", counts[code], code))
	}
	if parts == nil {
		return "none"
	}
	return strings.Join(parts, ", ")
}

// String is the report for people.
func (r *Result) String() string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s: %.0f %s a second (%d in %.1f s)", r.Workload, r.Rate, r.Unit, r.Done, r.Seconds)
	if r.OfferedRate > 0 {
		fmt.Fprintf(&b, ", of %d offered", r.OfferedRate)
	}
	if r.Interrupted {
		b.WriteString("; interrupted")
	}
	fmt.Fprintf(&b, "\n\n%-24s %9s %9s %9s %9s %9s %9s\n", "milliseconds", "count", "p50", "p90", "p99", "p99.9", "max")
	row := func(label string, l Latency) {
		fmt.Fprintf(&b, "%-24s %9d %9.1f %9.1f %9.1f %9.1f %9.1f\n", label, l.Count, l.P50, l.P90, l.P99, l.P999, l.Max)
	}
	for _, o := range r.Operations {
		if o.Outcome == CodeOK {
			row(o.Name, o.Latency)
		} else {
			row(fmt.Sprintf("%s %q", o.Name, o.Outcome), o.Latency)
		}
	}
	if r.Expiry != nil {
		row("free after deadline", r.Expiry.Lateness)
		fmt.Fprintf(&b, "\nleases: %d taken, %d watched, %d never seen free", r.Leases, r.Expiry.Watched, r.Expiry.Overdue)
	}
	fmt.Fprintf(&b, "\nerrors: %s\nleases lost: %d\ngone before their deadline: %d\n", r.ErrorSummary(), r.LeasesLost, r.Early)
	if r.Breaches != nil {
		fmt.Fprintf(&b, "breaches of exclusion: %s\n", r.BreachSummary())
	}
	if r.Workload == Mission || r.Workload == Flood || r.Workload == Keep {
		r.writeTimeline(&b)
	}
	return b.String()
}

// writeTimeline condenses the measured phase into at most a dozen rows.
func (r *Result) writeTimeline(b *strings.Builder) {
	var from Tick
	var ticks []Tick
	for _, tick := range r.Timeline {
		switch tick.Phase {
		case PhasePrepare:
			from = tick
		case PhaseMeasure:
			ticks = append(ticks, tick)
		}
	}
	if ticks == nil {
		return
	}
	fmt.Fprintf(b, "\n%8s %10s %8s %13s\n", "second", r.Unit+"/s", "errors", "peak backlog")
	for span := range slices.Chunk(ticks, (len(ticks)+11)/12) {
		to, peak := span[len(span)-1], int64(0)
		for _, tick := range span {
			peak = max(peak, tick.Backlog)
		}
		fmt.Fprintf(b, "%8.0f %10.0f %8d %13d\n", to.Seconds, float64(to.Done-from.Done)/(to.Seconds-from.Seconds), to.Errors-from.Errors, peak)
		from = to
	}
}
