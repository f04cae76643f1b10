// Package bench_test checks that zklock bench counts truly and cleans up. It
// asserts nothing about speed.
package bench_test

import (
	"bytes"
	"encoding/json"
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
	*harness.Process
	stdout, stderr bytes.Buffer
}

func start(t *testing.T, args string, env ...string) *command {
	t.Helper()
	c := &command{}
	cmd := exec.Command(cluster.Local(t).Binary(), strings.Fields("bench --json "+args)...)
	cmd.Env = harness.Environment(env...)
	cmd.Stdout = &c.stdout
	cmd.Stderr = &c.stderr
	c.Process = harness.Start(t, cmd)
	return c
}

func (c *command) exit(t *testing.T, status int) (stderr string) {
	t.Helper()
	require.Equal(t, status, c.ExitStatus(t), "%s%s", &c.stdout, &c.stderr)
	return c.stderr.String()
}

func (c *command) result(t *testing.T, status int) *bench.Result {
	t.Helper()
	c.exit(t, status)
	var result bench.Result
	require.NoError(t, json.Unmarshal(c.stdout.Bytes(), &result))
	return &result
}
