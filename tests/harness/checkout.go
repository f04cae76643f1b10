package harness

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

// InCheckout returns the path of a file, given from the top of the checkout.
func InCheckout(t testing.TB, name string) string {
	t.Helper()
	root, err := checkoutRoot()
	Must(t, err)
	return filepath.Join(root, name)
}

// Source returns the text of a file of the checkout.
func Source(t testing.TB, name string) string {
	t.Helper()
	text, err := os.ReadFile(InCheckout(t, name))
	Must(t, err)
	return string(text)
}

// Examples returns a page's code blocks in one language. It fails if there are none.
func Examples(t testing.TB, page, language string) (blocks []string) {
	t.Helper()
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?) *```").FindAllStringSubmatch(Source(t, page), -1) {
		blocks = append(blocks, match[1])
	}
	if len(blocks) == 0 {
		t.Fatalf("%s has no example in %s", page, language)
	}
	return blocks
}

// Snapshot commits the checkout's files as they are now, so that edits count
// too, to a new repository. It returns that repository's URL.
func Snapshot(t testing.TB) string {
	t.Helper()
	origin := filepath.Join(t.TempDir(), "origin.git")
	NewShell(InCheckout(t, "."), "ORIGIN="+origin).Run(t, `
		git init -q --bare "$ORIGIN"
		export GIT_DIR="$ORIGIN" GIT_WORK_TREE="$PWD"
		git add -A
		git -c user.name=test -c user.email=test@example.com -c commit.gpgSign=false commit -qm Snapshot`)
	return "file://" + origin
}

// Shell runs scripts as a user would, in one directory.
type Shell struct {
	Dir string
	Env []string
}

// noSleepAtExit spares a program that has the race detector a second's wait as it exits.
const noSleepAtExit = "GORACE=atexit_sleep_ms=0"

// Environment adds variables to this process's own, less the developer's settings for zklock.
func Environment(variables ...string) []string {
	inherited := slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "ZKLOCK_") })
	return slices.Concat(inherited, []string{noSleepAtExit}, variables)
}

// NewShell makes a Shell whose variables are those of Environment.
func NewShell(dir string, variables ...string) Shell {
	return Shell{Dir: dir, Env: Environment(variables...)}
}

// With returns a shell that has more variables.
func (s Shell) With(variables ...string) Shell {
	return Shell{Dir: s.Dir, Env: slices.Concat(s.Env, variables)}
}

// Run returns what a script prints, and fails the test if any of its commands fails.
func (s Shell) Run(t testing.TB, script string, args ...string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Minute) // A script may build or install.
	defer cancel()
	var complaints bytes.Buffer
	cmd := exec.CommandContext(ctx, "sh", append([]string{"-ec", script, "sh"}, args...)...)
	cmd.Dir, cmd.Env, cmd.Stderr, cmd.WaitDelay = s.Dir, s.Env, &complaints, 5*time.Second
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v from this script:\n%s\n%s%s", err, script, output, &complaints)
	}
	return string(output)
}
