//go:build unix

package goclient_test

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/zklock/client"
)

type countingTransport struct{ requests atomic.Int64 }

func (c *countingTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	c.requests.Add(1)
	return http.DefaultTransport.RoundTrip(r)
}

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkHoldingLeases holds 1,000 leases of 10 s. Run it with -benchtime 20s.
func BenchmarkHoldingLeases(b *testing.B) {
	var transport countingTransport
	locks, err := client.New(client.Config{URLs: []string{"http://" + common.Addr()}, HTTPClient: &http.Client{Transport: &transport}})
	require.NoError(b, err)
	var held []*client.Lock
	for i := range 1000 {
		lock, err := locks.Acquire(b.Context(), fmt.Sprint("shard-", i), client.Options{})
		require.NoError(b, err)
		held = append(held, lock)
	}
	transport.requests.Store(0)
	before := cpuTime(b)
	for b.Loop() {
		time.Sleep(time.Second)
	}
	b.ReportMetric(100*(cpuTime(b)-before).Seconds()/b.Elapsed().Seconds(), "%core")
	b.ReportMetric(float64(transport.requests.Load())/b.Elapsed().Seconds(), "requests/s")
	for _, lock := range held {
		require.NoError(b, lock.Release(b.Context()))
	}
}
