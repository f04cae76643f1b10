package mutations_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

var patchedFile = regexp.MustCompile(`(?m)^--- a/(\S+)`)

// overlayOf patches copies of the files, and returns the flag with which Go builds from those.
func overlayOf(t *testing.T, patch string) string {
	patch = "tests/mutations/patches/" + patch + ".patch"
	dir := t.TempDir()
	copies := map[string]string{}
	for _, match := range patchedFile.FindAllStringSubmatch(harness.Source(t, patch), -1) {
		path := filepath.Join(dir, match[1])
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, []byte(harness.Source(t, match[1])), 0o600))
		copies[harness.InCheckout(t, match[1])] = path
	}
	require.NotEmpty(t, copies, "the patch names no file")
	// This fails if the patch no longer fits the code.
	harness.NewShell(dir).Run(t, `git init -q && git apply "$1"`, harness.InCheckout(t, patch))

	overlay, err := json.Marshal(map[string]map[string]string{"Replace": copies})
	require.NoError(t, err)
	path := filepath.Join(dir, "overlay.json")
	require.NoError(t, os.WriteFile(path, overlay, 0o600))
	return "-overlay=" + path
}

func goCommand(t *testing.T, args ...string) {
	t.Helper()
	harness.NewShell(harness.InCheckout(t, ".")).Run(t, `go "$@"`, args...)
}

// suites compiles each black-box suite once, since no patch changes it.
type suites struct {
	dir      string
	mu       sync.Mutex
	programs map[string]string
}

func (s *suites) program(t *testing.T, suite string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.programs[suite] == "" {
		program := filepath.Join(s.dir, strings.ReplaceAll(suite, "/", "-"))
		goCommand(t, "test", "-c", "-vet=off", "-o", program, "./"+suite)
		s.programs[suite] = program
	}
	return s.programs[suite]
}

// build returns a function that runs the catch's test on the patched code.
func (s *suites) build(t *testing.T, c catch, overlay string) func() (output string, err error) {
	var program string
	env := harness.Environment()
	patched := filepath.Join(t.TempDir(), "zklock")
	if strings.HasPrefix(c.suite, "tests/") {
		goCommand(t, "build", overlay, "-buildvcs=false", "-ldflags=-w", "-o", patched, ".")
		env = append(env, harness.BinaryVariable+"="+patched)
		program = s.program(t, c.suite)
	} else {
		goCommand(t, "test", "-c", overlay, "-vet=off", "-o", patched, "./"+c.suite)
		program = patched
	}
	words := strings.Fields(c.test)
	args := append([]string{"-test.timeout=10m", "-test.run=^" + words[0] + "$"}, words[1:]...)
	if c.test == shortFaultRun {
		args = append(args, "-save-in="+t.TempDir()) // It is meant to fail, and is of no interest then.
	}
	return func() (string, error) {
		cmd := exec.CommandContext(t.Context(), program, args...)
		cmd.Dir = harness.InCheckout(t, c.suite)
		cmd.Env = env
		output, err := cmd.CombinedOutput()
		return string(output), err
	}
}
