//go:build unix

package cli_test

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

// varying matches what differs from run to run: default owners, durations,
// tokens and the padding around them. It also hides every other number.
var varying = regexp.MustCompile(`\S+:\d+|\d[\dhms]*| +`)

func TestTheManualsSessionsGoAsShown(t *testing.T) {
	t.Parallel()
	manual, err := os.ReadFile("../../docs/cli.md")
	require.NoError(t, err)
	sessions := regexp.MustCompile("(?s)```console\n(.*?)```").FindAllStringSubmatch(string(manual), -1)
	require.NotEmpty(t, sessions)
	env := environment(t, cluster.Replica(t, harness.NewRoot()))
	for _, session := range sessions {
		var script, want string
		for line := range strings.Lines(session[1]) {
			if command, ok := strings.CutPrefix(line, "$ "); ok {
				script += command
			} else {
				want += line
			}
		}
		cmd := exec.CommandContext(harness.Context(t), "sh", "-c", script)
		cmd.Env = env
		got, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s%s", script, got)
		require.Equal(t, varying.ReplaceAllString(want, "_"), varying.ReplaceAllString(string(got), "_"), "%s%s", script, got)
	}
}
