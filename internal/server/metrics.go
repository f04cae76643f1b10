package server

import "example.com/zklock/internal/metrics"

func exportConns(r *metrics.Registry, conns *connLimiter) {
	r.Gauge("http_connections", "Open HTTP connections.", func() float64 { return float64(conns.count()) })
	r.Gauge("http_connections_max", "The value of --max-connections.", func() float64 { return float64(conns.max) })
	r.Counter("http_connections_evicted_total", "Idle HTTP connections closed to admit new ones.", func() float64 { return float64(conns.evicted.Load()) })
}
