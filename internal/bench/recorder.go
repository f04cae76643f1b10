package bench

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
)

const (
	maxLatency = time.Hour
	// maxOutcomes bounds the histograms, since the server chooses the codes.
	maxOutcomes = 64
)

type outcome struct{ op, code string }

// recorder keeps a histogram of microseconds, to three digits, for each outcome.
type recorder struct {
	errors atomic.Int64

	mu         sync.Mutex
	histograms map[outcome]*hdrhistogram.Histogram
}

func (r *recorder) record(op, code string, latency time.Duration) {
	if code != CodeOK {
		r.errors.Add(1)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	key := outcome{op, code}
	if len(r.histograms) >= maxOutcomes && r.histograms[key] == nil && code != CodeOK {
		key.code = "other"
	}
	if r.histograms == nil {
		r.histograms = map[outcome]*hdrhistogram.Histogram{}
	}
	if r.histograms[key] == nil {
		r.histograms[key] = hdrhistogram.New(1, maxLatency.Microseconds(), 3)
	}
	_ = r.histograms[key].RecordValue(min(max(latency, 0), maxLatency).Microseconds()) // in range
}

// forgetSuccesses keeps a warm-up out of the latencies. Its errors still count.
func (r *recorder) forgetSuccesses() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for key := range r.histograms {
		if key.code == CodeOK {
			delete(r.histograms, key)
		}
	}
}

func (r *recorder) summary() (operations []Operation, errors map[string]int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	operations, errors = []Operation{}, map[string]int64{}
	for key, h := range r.histograms {
		ms := func(percentile float64) float64 { return float64(h.ValueAtPercentile(percentile)) / 1000 }
		operations = append(operations, Operation{key.op, key.code, Latency{h.TotalCount(), ms(50), ms(90), ms(99), ms(99.9), ms(100)}})
		if key.code != CodeOK {
			errors[key.code] += h.TotalCount()
		}
	}
	slices.SortFunc(operations, func(a, b Operation) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Outcome, b.Outcome))
	})
	return operations, errors
}
