package random

import (
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"example.com/zklock/tests/faults/checker"
)

const maxErrors = 20

// recorder collects a history, on one clock, and whatever else went wrong.
type recorder struct {
	start time.Time
	quota *quota

	calm        atomic.Bool  // no fault is in force, so clients do not hang up on a slow replica
	hushedUntil atomic.Int64 // on its clock

	mu       sync.Mutex
	history  []checker.Op
	weather  []checker.Op // its faults and probes
	answers  int
	faults   map[string]int // by kind
	mishaps  map[string]int // of clients, by kind
	trapped  map[string]int // writes, by kind
	features map[string]int // successes, by feature
	errs     []error
}

// newRecorder has room for so many lines. Growing a long history stalls every client.
func newRecorder(room int, duration time.Duration) *recorder {
	return &recorder{
		start: time.Now(), quota: newQuota(duration), history: make([]checker.Op, 0, room),
		faults: map[string]int{}, mishaps: map[string]int{}, trapped: map[string]int{}, features: map[string]int{},
	}
}

func (r *recorder) now() time.Duration { return time.Since(r.start) }

// hush makes the crowds pause, for up to so long. A machine that they saturate is never quiet.
func (r *recorder) hush(length time.Duration) {
	r.hushedUntil.Store(int64(r.now() + max(length, r.hushLeft())))
}

func (r *recorder) hushLeft() time.Duration { return time.Duration(r.hushedUntil.Load()) - r.now() }

func (r *recorder) add(op checker.Op) {
	r.quota.count(&op)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.history = append(r.history, op)
	if op.Definite() {
		r.answers++
	}
	if op.Kind == checker.Fault || op.Kind == checker.Probe {
		r.weather = append(r.weather, op)
	}
}

// quietTime is what the checker would find so far.
func (r *recorder) quietTime() time.Duration {
	r.mu.Lock()
	weather := r.weather // it is only ever appended to
	r.mu.Unlock()
	return checker.QuietPeriods(weather).Total()
}

func (r *recorder) fault(kind string, line checker.Op) {
	line.Kind, line.Name, line.Done = checker.Fault, kind+" "+line.Name, r.now()
	r.add(line)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.faults[kind]++
}

func (r *recorder) mishap(kind string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.mishaps[kind]++
}

func (r *recorder) trap(kind string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.trapped[kind]++
}

// worked counts a success of a feature.
func (r *recorder) worked(feature string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.features[feature]++
}

// unproven returns the features that have not worked yet.
func (r *recorder) unproven() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(allFeatures), func(feature string) bool { return r.features[feature] > 0 })
}

// fail notes an error, unless it is nil.
func (r *recorder) fail(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err != nil && len(r.errs) < maxErrors {
		r.errs = append(r.errs, err)
	}
}

func (r *recorder) err() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return errors.Join(r.errs...)
}

func (r *recorder) progress() (answers, faults, kinds int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, n := range r.faults {
		faults += n
	}
	return r.answers, faults, len(r.faults)
}
