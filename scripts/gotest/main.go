// Command gotest runs "go test" with its arguments, and ends by naming each
// skipped test and its reason, which "go test" shows only with -v.
//
// When CI is "true", a skipped test fails the run.
package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "FAILED:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	cmd := exec.Command("go", append([]string{"test", "-json"}, args...)...)
	cmd.Stderr = os.Stderr
	events, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	report := newReport(os.Stdout, slices.ContainsFunc(args, wantsAllOutput))
	if err = report.read(events); err != nil {
		_ = events.Close() // Otherwise "go test" would wait for a reader.
	}
	if waitErr := cmd.Wait(); waitErr != nil {
		err = errors.Join(err, fmt.Errorf("go test: %w", waitErr))
	}
	report.printSkips()
	if count := len(report.skips); count > 0 && os.Getenv("CI") == "true" {
		err = errors.Join(err, fmt.Errorf("CI must run every test, and skipped %d", count))
	}
	return err
}

// wantsAllOutput reports whether a flag makes "go test" show what passing tests print.
func wantsAllOutput(arg string) bool {
	name, _, _ := strings.Cut(arg, "=")
	return slices.Contains([]string{"-v", "-bench", "-list", "-fuzz"}, name)
}
