// Package metrics is what one replica tells Prometheus. No label takes its
// value from a request, so the number of series is fixed and none names a lock.
package metrics

import (
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

const prefix = "zklock_"

// Registry holds a replica's metrics.
type Registry struct {
	all       *prometheus.Registry
	requests  *prometheus.CounterVec
	durations *prometheus.HistogramVec
}

// New returns a Registry that has the Go runtime's and the process's metrics.
func New() *Registry {
	r := &Registry{
		all: prometheus.NewRegistry(),
		requests: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: prefix + "requests_total", Help: "Requests answered, by operation and by result: ok, canceled or an error code.",
		}, []string{"operation", "result"}),
		durations: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: prefix + "request_duration_seconds", Help: "Time from a request's arrival to its answer, any wait included.",
			Buckets: []float64{.001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 15, 60, 600},
		}, []string{"operation"}),
	}
	r.all.MustRegister(r.requests, r.durations, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return r
}

// Handler answers a scrape.
func (r *Registry) Handler() http.Handler {
	// Anybody may scrape, and a compressor would cost each of them a megabyte.
	return promhttp.HandlerFor(r.all, promhttp.HandlerOpts{DisableCompression: true})
}

// Operation measures one kind of request. Its series are resolved once, so
// that Observe takes no lock and allocates nothing.
type Operation struct {
	results  map[string]prometheus.Counter
	duration prometheus.Observer
}

// Operation starts a series at zero for each result, so that a rate sees the first failure.
func (r *Registry) Operation(name string, results []string) *Operation {
	op := &Operation{results: map[string]prometheus.Counter{}, duration: r.durations.WithLabelValues(name)}
	for _, result := range results {
		op.results[result] = r.requests.WithLabelValues(name, result)
	}
	return op
}

// Observe counts a request, whose result must be one of those declared.
func (op *Operation) Observe(result string, took time.Duration) {
	op.results[result].Inc()
	op.duration.Observe(took.Seconds())
}

// Gauge adds a value that is read at each scrape.
func (r *Registry) Gauge(name, help string, read func() float64) {
	r.all.MustRegister(prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: prefix + name, Help: help}, read))
}

// Counter is Gauge for a value that only rises.
func (r *Registry) Counter(name, help string, read func() float64) {
	r.all.MustRegister(prometheus.NewCounterFunc(prometheus.CounterOpts{Name: prefix + name, Help: help}, read))
}

// GaugeBy adds a gauge with one label, whose values are the keys that read returns.
func (r *Registry) GaugeBy(label, name, help string, read func() map[string]float64) {
	desc := prometheus.NewDesc(prefix+name, help, []string{label}, nil)
	r.all.MustRegister(prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
		for key, value := range read() {
			out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, key)
		}
	}))
}

// Flag is a truth value as a gauge.
func Flag(set bool) float64 {
	if set {
		return 1
	}
	return 0
}
