package server

import (
	"example.com/zklock/internal/logqueue"
	"example.com/zklock/internal/metrics"
)

func exportLog(r *metrics.Registry, lost func() logqueue.Losses) {
	r.Counter("log_lines_lost_total", "Lines that the log's destination refused, or was too slow for.", func() float64 { return float64(lost().Lines) })
	r.Counter("audit_lines_lost_total", "Audit lines among the lost lines.", func() float64 { return float64(lost().AuditLines) })
}

func exportConns(r *metrics.Registry, conns *connLimiter) {
	r.Gauge("http_connections", "Open HTTP connections.", func() float64 { return float64(conns.count()) })
	r.Gauge("http_connections_max", "The limit on HTTP connections that is in force.", func() float64 { return float64(conns.limits.Connections) })
	r.Gauge("waiters_max", "The limit on waiting requests that is in force.", func() float64 { return float64(conns.limits.Waiters) })
	r.Counter("http_connections_evicted_total", "Idle HTTP connections closed to admit new ones.", func() float64 { return float64(conns.evicted.Load()) })
}
