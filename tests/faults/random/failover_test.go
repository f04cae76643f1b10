//go:build unix

package random

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

// BenchmarkFailover measures the time from killing the leader of three servers
// to the next grant. Give the number of kills as -benchtime 20x.
func BenchmarkFailover(b *testing.B) {
	r, err := startRig(b.Context(), newBackend(b), harness.EnsembleSpec{Servers: 3})
	require.NoError(b, err)
	b.Cleanup(func() { require.NoError(b, r.close()) })

	var gaps []time.Duration
	for b.Loop() {
		gaps = append(gaps, failover(b, r, fmt.Sprint("failover/", len(gaps))))
	}
	slices.Sort(gaps)
	b.ReportMetric(0, "ns/op") // it would include each restart
	b.ReportMetric(gaps[0].Seconds(), "min-s")
	b.ReportMetric((gaps[(len(gaps)-1)/2]+gaps[len(gaps)/2]).Seconds()/2, "median-s")
	b.ReportMetric(gaps[len(gaps)-1].Seconds(), "max-s")
}

func failover(b *testing.B, r *rig, name string) time.Duration {
	ctx, cancel := context.WithTimeout(b.Context(), 2*harness.Patience)
	defer cancel()
	leader, err := r.ensemble.Leader(ctx)
	require.NoError(b, err)
	server, near := r.ensemble.Servers()[leader], r.replicas[0]
	request := harness.Acquire(name, harness.Claim{TTL: 10 * time.Second, Key: harness.NewKey()})

	killed := time.Now()
	require.NoError(b, server.Kill())
	require.NoError(b, harness.Poll(ctx, func() error {
		answer, err := near.Do(ctx, request)
		if err == nil && answer.Status != http.StatusOK {
			return fmt.Errorf("no grant yet: %v", answer)
		}
		return err
	}))
	gap := time.Since(killed)

	require.NoError(b, server.Start())
	require.NoError(b, r.waitReady(ctx))
	time.Sleep(2 * time.Second) // so that the next kill finds a settled system
	return gap
}
