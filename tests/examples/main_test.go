//go:build unix

// Package examples runs the programs in examples/ against a real replica.
package examples

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

var (
	cluster harness.Cluster
	binDir  string // for the examples that need building
)

func TestMain(m *testing.M) {
	os.Exit(harness.Main(harness.EnsembleSpec{Servers: 1}, func(shared harness.Cluster) (err error) {
		cluster = shared
		if binDir, err = os.MkdirTemp("", "zklock-examples-"); err != nil {
			return err
		}
		return errors.Join(harness.Run(m), os.RemoveAll(binDir))
	}))
}

// lacking skips a test for want of a tool, except in CI, which must run them all.
func lacking(t *testing.T, tool string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf("%s is not installed, and CI must not skip this test", tool)
	}
	t.Skipf("%s is not installed", tool)
}

func need(t *testing.T, tools ...string) {
	t.Helper()
	for _, tool := range tools {
		if _, err := exec.LookPath(tool); err != nil {
			lacking(t, tool)
		}
	}
}

// program is a running example.
type program struct {
	cmd   *exec.Cmd
	ended chan struct{}

	mu     sync.Mutex
	output bytes.Buffer // both streams
}

func start(t *testing.T, cmd *exec.Cmd) *program {
	t.Helper()
	p := &program{cmd: cmd, ended: make(chan struct{})}
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = p, p, 5*time.Second
	require.NoError(t, cmd.Start())
	go func() {
		_ = cmd.Wait() // wait reads the status
		close(p.ended)
	}()
	t.Cleanup(func() {
		// SIGTERM first, so that a script takes its work with it.
		_ = cmd.Process.Signal(syscall.SIGTERM)
		defer time.AfterFunc(10*time.Second, func() { _ = cmd.Process.Kill() }).Stop()
		<-p.ended
		t.Logf("output:\n%s", p)
	})
	return p
}

func (p *program) Write(b []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.Write(b)
}

func (p *program) String() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.String()
}

// wait returns the exit status.
func (p *program) wait(t *testing.T) int {
	t.Helper()
	select {
	case <-p.ended:
	case <-time.After(2 * harness.Patience):
		t.Fatal("the example did not end")
	}
	return p.cmd.ProcessState.ExitCode()
}

// await waits for output that matches a pattern, and returns the pattern's groups.
func (p *program) await(t *testing.T, pattern string) (groups []string) {
	t.Helper()
	compiled := regexp.MustCompile(pattern)
	harness.Eventually(t, func() error {
		if groups = compiled.FindStringSubmatch(p.String()); groups == nil {
			return fmt.Errorf("no output matches %q", pattern)
		}
		return nil
	})
	return groups[1:]
}
