package faults

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"example.com/zklock/tests/checker"
)

const (
	shownViolations = 20
	maxPictures     = 5
)

// Summary describes the run for a person.
func (r *Result) Summary() string {
	outcomes, calls := map[string]int{}, 0
	for _, op := range r.History {
		if op.Kind == checker.Fault || op.Kind == checker.Leftover {
			continue
		}
		outcome := fmt.Sprint(op.Status)
		if op.Status == 0 {
			outcome = "unanswered"
		} else if op.Replayed {
			outcome += " replayed"
		}
		outcomes[fmt.Sprint(op.Kind, " ", outcome)]++
		calls++
	}
	var s strings.Builder
	table := func(title string, counts map[string]int) {
		fmt.Fprintln(&s, title)
		for _, key := range slices.Sorted(maps.Keys(counts)) {
			fmt.Fprintf(&s, "  %-22s %8d\n", key, counts[key])
		}
	}
	e := r.Report.Evidence
	fmt.Fprintf(&s, "Seed %d, %d servers, %v\n", r.Seed, r.Servers, r.Elapsed.Round(time.Second))
	table(fmt.Sprintf("%d operations, %d with a definite answer (%.0f a second)", calls, e.Answers, float64(e.Answers)/r.Elapsed.Seconds()), outcomes)
	table(fmt.Sprintf("%d faults", e.Faults), r.Faults)
	table("Clients' mishaps", r.Mishaps)
	table(fmt.Sprintf("Checked in %v", r.Checking.Round(time.Millisecond)), map[string]int{
		"names": e.Names, "unanswered grants": e.UnansweredGrants, "excused 409s": e.ExcusedRefusals,
		"pairs in proven order": e.OrderedPairs, "violations": len(r.Report.Violations),
	})
	for _, v := range r.Report.Violations[:min(len(r.Report.Violations), shownViolations)] {
		fmt.Fprintln(&s, v)
	}
	if r.Err != nil {
		fmt.Fprintln(&s, r.Err)
	}
	return s.String()
}

// Save writes the run into a new directory below parent, and returns its path.
func (r *Result) Save(parent string) (string, error) {
	if err := os.MkdirAll(parent, 0o755); err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp(parent, fmt.Sprintf("faults-seed%d-servers%d-", r.Seed, r.Servers))
	if err != nil {
		return "", err
	}
	again := fmt.Sprintf("make faults FAULTS_FLAGS='-seed %d -servers %d -duration %v -min-ops %d -min-faults %d'\n",
		r.Seed, r.Servers, r.Duration, r.MinAnswers, r.MinFaults)
	err = errors.Join(
		os.WriteFile(filepath.Join(dir, "summary.txt"), []byte(again+r.Summary()), 0o644),
		writeFile(filepath.Join(dir, "history.jsonl"), func(w io.Writer) error { return checker.Write(w, r.History) }),
	)
	for i, log := range r.Logs {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, fmt.Sprintf("replica-%d.log", i)), []byte(log), 0o644))
	}
	drawn := map[string]bool{}
	for _, v := range r.Report.Violations {
		if v.Name != "" && !drawn[v.Name] && len(drawn) < maxPictures {
			drawn[v.Name] = true
			path := filepath.Join(dir, strings.ReplaceAll(v.Name, "/", "-")+".html")
			err = errors.Join(err, writeFile(path, func(w io.Writer) error { return checker.Picture(w, r.History, v.Name) }))
		}
	}
	return dir, err
}

func writeFile(path string, write func(io.Writer) error) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(write(file), file.Close())
}
