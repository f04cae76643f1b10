package faults

import (
	"errors"
	"sync"
	"time"

	"example.com/zklock/tests/checker"
)

const maxErrors = 20

// recorder collects a history, on one clock, and whatever else went wrong.
type recorder struct {
	start time.Time

	mu      sync.Mutex
	history []checker.Op
	answers int
	faults  map[string]int // by kind
	mishaps map[string]int // of clients, by kind
	errs    []error
}

func newRecorder() *recorder {
	return &recorder{start: time.Now(), faults: map[string]int{}, mishaps: map[string]int{}}
}

func (r *recorder) now() time.Duration { return time.Since(r.start) }

func (r *recorder) add(op checker.Op) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.history = append(r.history, op)
	if op.Definite() {
		r.answers++
	}
}

func (r *recorder) fault(kind, target string, began time.Duration) {
	r.add(checker.Op{Kind: checker.Fault, Name: kind + " " + target, Sent: began, Done: r.now()})
	r.mu.Lock()
	defer r.mu.Unlock()
	r.faults[kind]++
}

func (r *recorder) mishap(kind string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.mishaps[kind]++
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
