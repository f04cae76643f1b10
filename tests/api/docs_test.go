package api_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

// runExample runs the first shell block under a heading, and decodes what it prints.
func runExample(t *testing.T, r *harness.Replica, page, heading string, env ...string) (lease harness.Lease) {
	t.Helper()
	text, err := os.ReadFile("../../docs/" + page)
	require.NoError(t, err)
	_, section, found := strings.Cut(string(text), "# "+heading+"\n")
	require.True(t, found, "%s has no heading %q", page, heading)
	_, section, _ = strings.Cut(section, "```sh\n")
	script, _, _ := strings.Cut(section, "```")

	shell := exec.CommandContext(harness.Context(t), "sh", "-ec", strings.ReplaceAll(script, "localhost:8080", r.Addr()))
	shell.Env = append(os.Environ(), env...)
	output, err := shell.Output()
	require.NoError(t, err, script)
	require.NoError(t, json.Unmarshal(output, &lease), string(output))
	return lease
}

func TestTheManualsExamplesWork(t *testing.T) {
	t.Parallel()
	r := cluster.Replica(t, harness.NewRoot())
	require.Equal(t, new(0), runExample(t, r, "waiting.md", "Semaphores").Slot)
	require.Equal(t, []string{"account-7", "account-9"}, runExample(t, r, "waiting.md", "Several locks at once").Names)
	require.Equal(t, "nightly", runExample(t, r, "waiting.md", "Keeping a place").Name)
	token := r.OK(t, acquire("account-42")).Lease.Token
	require.True(t, runExample(t, r, "guarantees.md", "Revocation", fmt.Sprint("TOKEN=", token)).Revoked)
}
