//go:build unix

// Package examples runs the programs in examples/ against a real replica.
package examples

import (
	"errors"
	"os"
	"os/exec"
	"testing"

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
