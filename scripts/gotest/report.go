package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
)

const (
	maxEventBytes = 1 << 20
	// maxKeptBytes is how much is kept of the end of one test's output.
	maxKeptBytes = 4 << 20
)

// event is a line from "go test -json". Test is empty for the package itself.
type event struct{ Action, Package, Test, Output string }

type skip struct{ pkg, test, reason string }

// report prints what plain "go test" would: a line for each package, and the
// output of whatever failed. It also collects the skips.
type report struct {
	out     io.Writer
	verbose bool
	kept    map[string]map[string][]byte // by package, then by unfinished test
	skips   []skip
}

func newReport(out io.Writer, verbose bool) *report {
	return &report{out: out, verbose: verbose, kept: map[string]map[string][]byte{}}
}

func (r *report) read(events io.Reader) error {
	lines := bufio.NewScanner(events)
	lines.Buffer(nil, maxEventBytes)
	for lines.Scan() {
		var e event
		if json.Unmarshal(lines.Bytes(), &e) == nil {
			r.handle(e)
		} else {
			fmt.Fprintln(r.out, lines.Text())
		}
	}
	return lines.Err()
}

func (r *report) handle(e event) {
	switch e.Action {
	case "build-output":
		fmt.Fprint(r.out, e.Output)
	case "output":
		r.keep(e)
	case "pass", "skip", "fail":
		if e.Test == "" {
			r.endPackage(e)
		} else {
			r.endTest(e)
		}
	}
}

func (r *report) keep(e event) {
	if r.verbose {
		fmt.Fprint(r.out, e.Output)
	}
	if strings.HasPrefix(e.Output, "=== ") {
		return // These lines only say which test is running.
	}
	if r.kept[e.Package] == nil {
		r.kept[e.Package] = map[string][]byte{}
	}
	output := append(r.kept[e.Package][e.Test], e.Output...)
	r.kept[e.Package][e.Test] = output[max(0, len(output)-maxKeptBytes):]
}

func (r *report) endTest(e event) {
	output := string(r.kept[e.Package][e.Test])
	delete(r.kept[e.Package], e.Test)
	switch e.Action {
	case "fail":
		r.show(output)
	case "skip":
		logged, _, _ := strings.Cut(output, "--- SKIP")
		r.skips = append(r.skips, skip{e.Package, e.Test, lastLine(logged)})
	}
}

func (r *report) endPackage(e event) {
	tests := r.kept[e.Package]
	delete(r.kept, e.Package)
	if e.Action != "fail" {
		r.show(lastLine(string(tests[""])) + "\n")
		return
	}
	// A timeout or a crash leaves tests unfinished, and their output explains it.
	// The package's own output has the empty name, and so comes last.
	for _, test := range slices.Backward(slices.Sorted(maps.Keys(tests))) {
		r.show(string(tests[test]))
	}
}

// show prints output unless it was printed as it came.
func (r *report) show(output string) {
	if !r.verbose {
		fmt.Fprint(r.out, output)
	}
}

func (r *report) printSkips() {
	for _, s := range r.skips {
		fmt.Fprintf(r.out, "SKIPPED %s %s: %s\n", s.pkg, s.test, s.reason)
	}
}

func lastLine(text string) string {
	text = strings.TrimSpace(text)
	return strings.TrimSpace(text[strings.LastIndexByte(text, '\n')+1:])
}
