// Package bench_test checks that zklock bench counts truly and cleans up. It
// asserts nothing about speed.
package bench_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/zklock/internal/bench"
	"example.com/zklock/tests/harness"
)

var cluster harness.Cluster

func TestMain(m *testing.M) {
	os.Exit(harness.Main(harness.EnsembleSpec{Servers: 1}, func(shared harness.Cluster) error {
		cluster = shared
		return harness.Run(m)
	}))
}

// command is one run of zklock bench --json.
type command struct {
	*exec.Cmd
	stdout, stderr bytes.Buffer
}

func start(t *testing.T, args string, env ...string) *command {
	t.Helper()
	local, ok := cluster.Backend.(*harness.Local)
	require.True(t, ok, "these tests need a local binary")
	c := &command{Cmd: exec.CommandContext(harness.Context(t), local.Binary(), strings.Fields("bench --json "+args)...)}
	c.Stdout, c.Stderr, c.Env = &c.stdout, &c.stderr, append(os.Environ(), env...)
	require.NoError(t, c.Start())
	return c
}

func (c *command) exit(t *testing.T, status int) (stderr string) {
	t.Helper()
	if err := c.Wait(); !errors.As(err, new(*exec.ExitError)) {
		require.NoError(t, err)
	}
	require.Equal(t, status, c.ProcessState.ExitCode(), "%s%s", &c.stdout, &c.stderr)
	return c.stderr.String()
}

func (c *command) result(t *testing.T, status int) *bench.Result {
	t.Helper()
	c.exit(t, status)
	var result bench.Result
	require.NoError(t, json.Unmarshal(c.stdout.Bytes(), &result))
	return &result
}
