package random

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

	"example.com/zklock/tests/faults/checker"
)

const (
	shownViolations = 5 // of each rule
	maxPictures     = 5
)

// Summary describes the run for a person.
func (r *Result) Summary() string {
	var s strings.Builder
	table := func(title string, counts map[string]int) {
		fmt.Fprintln(&s, title)
		for _, key := range slices.Sorted(maps.Keys(counts)) {
			fmt.Fprintf(&s, "  %-28s %8d\n", key, counts[key])
		}
	}
	e, m := r.Report.Evidence, r.measures
	line := func(format string, args ...any) { fmt.Fprintf(&s, format+"\n", args...) }
	line("Seed %d, %d servers, %d callers, %v", r.Seed, r.Servers, r.Callers, r.Elapsed.Round(time.Second))
	table(fmt.Sprintf("%d calls (%.0f a second)", m.calls, float64(m.calls)/r.Elapsed.Seconds()), m.outcomes)
	table(fmt.Sprintf("%d faults (%.1f a minute)", e.Faults, float64(e.Faults)/r.Elapsed.Minutes()), r.Faults)
	table("Writes that the wiretap caught", r.Trapped)
	table("Clients' mishaps", r.Mishaps)
	table("Features that worked", r.Features)
	table(fmt.Sprintf("Settled in %v, checked in %v", r.Settling.Round(time.Millisecond), r.Checking.Round(time.Millisecond)), map[string]int{
		"names": e.Names, "unanswered grants": e.UnansweredGrants, "excused 409s": e.ExcusedRefusals,
		"pairs proven by priority": e.OutrankedPairs, "grants of one name among several": e.Choices,
		"pairs in proven order": e.OrderedPairs, "required list entries": e.RequiredEntries,
		"semaphores proven full": e.FullSemaphores, "turns proven kept": e.KeptTurns, "leases audited": e.AuditedLeases,
		"blocks audited": e.AuditedBlocks, "recorded holds": e.RecordedHolds, "recorded holds never told": e.UntoldHolds,
		"previous holds": e.PreviousHolds, "blocks": e.Blocks, "blocks before a grant": e.GrantsAfterBlocks, "finished leases": e.FinishedLeases,
	})
	line("Progress: %v were quiet, in %d periods. In them, %d calls (%d of floods), %d long waits and %d timely renewals were judged",
		e.Quiet.Total().Round(time.Second), len(e.Quiet), e.QuietCalls, judgedFloodCalls(r.History, e.Quiet), e.QuietWaits, e.QuietRenewals)
	line("Batching: %.2f ZooKeeper writes of any kind for each of %d successful write calls; %.2f grants in a write that has any",
		ratio(m.zkWrites, m.writeCalls), m.writeCalls, ratio(m.grants, m.grantingWrites))
	line("Availability: %d calls (%.2f%%) had a definite answer; %d of %d seconds (%.1f%%) had a grant",
		m.definite, 100*ratio(m.definite, m.calls), m.secondsWithGrant, m.seconds, 100*ratio(m.secondsWithGrant, m.seconds))
	line("From the leader's death to the next grant")
	for _, kind := range []string{"kill-leader", "kill-all-servers"} {
		times := recoveries(r.History, kind)
		for i := range times {
			times[i] = times[i].Round(time.Millisecond)
		}
		line("  %s: %s; each: %v", kind, spread(times), times)
	}
	line("Silent holders: %d, of which %d were judged. Their lateness:", e.SilentHolders, len(e.Expiries))
	line("  the replica was serving: %s", r.lateness(func(x checker.Expiry) bool { return !x.Outage }))
	line("  from the end of an outage: %s", r.lateness(func(x checker.Expiry) bool { return x.Outage }))
	line("  those of both that met an election: %s", r.lateness(func(x checker.Expiry) bool { return x.Election }))
	line("Violations: %d", len(r.Report.Violations))
	seen := map[checker.Rule]int{}
	for _, v := range r.Report.Violations {
		seen[v.Rule]++
		if seen[v.Rule] <= shownViolations {
			fmt.Fprintln(&s, v)
		}
	}
	if len(seen) > 0 {
		line("By rule: %v", seen)
	}
	if r.Err != nil {
		fmt.Fprintln(&s, r.Err)
	}
	return s.String()
}

func (r *Result) lateness(wanted func(checker.Expiry) bool) string {
	var times []time.Duration
	for _, x := range r.Report.Expiries {
		if wanted(x) {
			times = append(times, x.Late)
		}
	}
	return spread(times)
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
	again := fmt.Sprintf("make faults FAULTS_FLAGS='-seed %d -servers %d -callers %d -duration %v -min-ops %d -min-faults %d -no-quiet=%t'\n",
		r.Seed, r.Servers, r.Callers, r.Duration, r.MinAnswers, r.MinFaults, r.NoQuiet)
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
