package handlers

import (
	"context"
	"net/http"
	"time"

	"example.com/zklock/internal/metrics"
)

// Results that are not the code of a refusal.
const (
	resultOK       = "ok"
	resultCanceled = "canceled" // the caller hung up, which says nothing of our health
)

// meters has one member for each operation. Requests that may wait are kept
// apart, or their waits would drown the others' latency.
type meters struct {
	acquire, acquireWait, renew, release, inspect, watch, list, other *metrics.Operation
}

func newMeters(registry *metrics.Registry) meters {
	results := []string{resultOK, resultCanceled}
	for code := range outcomes {
		results = append(results, string(code))
	}
	op := func(name string) *metrics.Operation { return registry.Operation(name, results) }
	return meters{
		acquire: op("acquire"), acquireWait: op("acquire_wait"), renew: op("renew"), release: op("release"),
		inspect: op("inspect"), watch: op("watch"), list: op("list"), other: op("other"),
	}
}

func (c *call) measure() {
	result := resultOK
	switch {
	case c.refusal == nil:
	case c.status == http.StatusServiceUnavailable && c.r.Context().Err() != nil:
		result = resultCanceled
	default:
		result = string(c.refusal.Code)
	}
	c.meter.Observe(result, time.Since(c.arrived))
}

func scrape(registry *metrics.Registry) endpoint {
	h := registry.Handler()
	return func(_ context.Context, c *call) error {
		c.status = http.StatusOK
		h.ServeHTTP(c.w, c.r)
		return nil
	}
}
