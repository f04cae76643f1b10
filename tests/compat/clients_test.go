package compat_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

// run runs a program, which must exit with the status, and returns its output.
func run(t *testing.T, want int, program string, args ...string) string {
	t.Helper()
	stdout, stderr, status := harness.Exec(t, program, args...)
	require.Equal(t, want, status, "%q\n%s%s", args, stdout, stderr)
	return strings.TrimSpace(stdout)
}

func TestTheReleasedCommandLineWorksWithACurrentReplica(t *testing.T) {
	t.Parallel()
	const busy, lost = 75, 76
	binary := cluster.Of(t, harness.LatestRelease).Local(t).Binary()
	current := cluster.Replica(t, harness.NewRoot())
	zklock := func(status int, command string, args ...string) string {
		t.Helper()
		return run(t, status, binary, append([]string{command, "--url", "http://" + current.Addr()}, args...)...)
	}

	zklock(0, "health")
	printed := zklock(0, "acquire", "--ttl", "10m", "--owner", "ann", "deploy")
	token, err := strconv.ParseInt(printed, 10, 64)
	harness.Must(t, err)
	current.WantHeld(t, harness.Lease{Holder: harness.Holder{Name: "deploy", Token: token}})
	zklock(0, "renew", "deploy", printed)
	zklock(0, "renew", "--ttl", "20m", "deploy", printed)
	zklock(busy, "acquire", "deploy")
	zklock(busy, "run", "--wait", "1s", "deploy", "--", "true")
	for _, command := range []string{"status", "list"} {
		require.Contains(t, zklock(0, command, "deploy"), "ann")
		var state harness.State
		harness.Must(t, json.Unmarshal([]byte(zklock(0, command, "--json", "deploy")), &state))
		require.True(t, state.HeldBy(token), "%s shows %+v", command, state)
	}
	zklock(0, "revoke", "--reason", "stuck", "deploy")
	zklock(lost, "renew", "deploy", printed)
	zklock(0, "release", "--strict", "deploy", printed)
	zklock(lost, "release", "--strict", "deploy", printed)

	zklock(0, "acquire", "--ttl", "10m", "--max-holders", "2", "pool")
	require.Equal(t, "1", zklock(0, "run", "--max-holders", "2", "pool", "--", "sh", "-c", `echo "$ZKLOCK_SLOT"`))
	zklock(busy, "acquire", "--also", "pool", "deploy")

	// The command outlasts the TTL, so its status shows that the renewals counted.
	printed = zklock(3, "run", "--ttl", "8s", "deploy", "--", "sh", "-c", `sleep 9; echo "$ZKLOCK_TOKEN"; exit 3`)
	later, err := strconv.ParseInt(printed, 10, 64)
	harness.Must(t, err)
	require.Greater(t, later, token)
	current.WantFree(t, "deploy")

	current.OK(t, harness.Take("deploy"))
	zklock(0, "release", "--force", "deploy")
	current.WantFree(t, "deploy")
}

func TestTheReleasedGoClientWorksWithACurrentReplica(t *testing.T) {
	t.Parallel()
	// Inside the released module, the program's import is the released client.
	dir := filepath.Join(harness.LatestRelease.Source(t), "program")
	harness.Must(t, os.CopyFS(dir, os.DirFS("testdata/client")))
	program := filepath.Join(t.TempDir(), "program")
	harness.Build(t, dir, program)

	current := cluster.Replica(t, harness.NewRoot())
	require.Equal(t, strings.Join([]string{
		"a rival is refused: true",
		"listed: job held by ann with map[step:one]",
		"the watch shows a waiter: bob",
		"held beyond the TTL: true",
		"the waiter has a higher token: true",
		"the old token is refused: true",
		"readers share: 2",
		"slot 0 is taken",
		"lengthened to 2m0s: [from to]",
		"revoked: true",
	}, "\n"), run(t, 0, program, "http://"+current.Addr()))
	current.WantFree(t, "job")
}
