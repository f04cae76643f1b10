package cli_test

import (
	"bytes"
	"os/exec"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

// TestAJobBehavesAsUnderEnvFlockAndTimeout runs each line with $W set to each
// wrapper, and wants the same output and status from all.
func TestAJobBehavesAsUnderEnvFlockAndTimeout(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		line string
		// unlike has the wrappers that differ from running the job bare.
		unlike []string
	}{
		"arguments":       {line: `$W printf '[%s]' '' ' a b ' '*' -- --help "$(printf '\377')"`},
		"program name":    {line: `$W cat /proc/self/cmdline`},
		"environment":     {line: `A="$(printf 'x\n\377')" B= $W env | grep -av '^ZKLOCK_\|^_=' | sort`},
		"streams":         {line: `printf 'in\0\377' | $W sh -c 'cat; echo err >&2' 2>err; cat err`},
		"unread input":    {line: `printf 'a\nb\n' | { $W true; cat; }`},
		"descriptors":     {line: `$W sh -c 'echo three >&3; echo nine >&9' 3>&1 9>&1`},
		"no stray ones":   {line: `$W ls /proc/self/fd`, unlike: []string{"flock"}},
		"limits":          {line: `umask 027; ulimit -Sn 256; $W sh -c 'umask; ulimit -Sn'`},
		"status":          {line: `$W sh -c 'exit 42'`},
		"death by signal": {line: `{ $W sh -c 'kill -TERM $$'; } 2>/dev/null`},
		"broken pipe":     {line: `{ $W yes; echo $? >status; } | head -n 1; cat status`},
		"signal mask":     {line: `$W grep SigBlk /proc/self/status`},
		"nohup":           {line: `nohup $W sh -c 'kill -HUP $$; echo alive'`, unlike: []string{"timeout"}},
		"no #! line":      {line: `echo 'echo "$0" "$@"' >job; chmod +x job; $W ./job a 'b c'`},
		"dot in PATH":     {line: `ln -s /bin/echo job; PATH=.:$PATH $W job found`},
		"not found":       {line: `$W no-such-job 2>/dev/null`, unlike: []string{"flock"}},
		"not executable":  {line: `: >job; PATH=.:$PATH $W job 2>/dev/null`, unlike: []string{"flock"}},
		"USR1": {
			line: `mkfifo ready; $W sh -c 'trap "echo USR1; : >got" USR1
				(echo >ready; until [ -e got ]; do sleep 0.1; done; echo "the child lives") & until wait; do :; done' &
				read _ <ready; kill -USR1 $!; wait $!`,
			unlike: []string{"flock", "timeout"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			env := environment(t, replica)
			under := func(wrapper string) string {
				cmd := exec.CommandContext(harness.Context(t), "sh", "-c", `cd "$0"; unset PWD OLDPWD; `+tc.line+`; echo "status $?"`, t.TempDir())
				cmd.Env, cmd.SysProcAttr = append(env, "W="+wrapper), &syscall.SysProcAttr{Setsid: true}
				output, err := cmd.CombinedOutput()
				require.NoError(t, err, "%s", output)
				return string(bytes.ReplaceAll(output, []byte("W="+wrapper), nil))
			}
			peers := map[string]string{"env": "env", "flock": "flock lockfile", "timeout": "timeout 100"}
			for _, peer := range tc.unlike {
				delete(peers, peer)
			}
			got := under("zklock run " + harness.NewKey() + " --")
			for peer, wrapper := range peers {
				require.Equal(t, under(wrapper), got, peer)
			}
		})
	}
}
