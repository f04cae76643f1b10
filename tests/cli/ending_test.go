//go:build unix

package cli_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

func TestOutputThatOutlastsTheCommandIsWhole(t *testing.T) {
	t.Parallel()
	p := start(t, "run", lockName(t), "--", "bash", "-c", `exec > >(sleep 0.5; gzip >f); seq 200000`)
	p.wantExit(0)
	require.Empty(t, p.Output(t))
	last, err := exec.Command("sh", "-c", `gzip -t <"$0" && gzip -d <"$0" | tail -n 1`, filepath.Join(p.Dir, "f")).Output()
	require.NoError(t, err)
	require.Equal(t, "200000\n", string(last))
}

// slowTool notes each TERM, and takes longer than the grace to clean up after the first.
const slowTool = `sh -c 'trap "echo TERM >>terms" TERM; echo 1 >ready; until [ -e terms ]; do sleep 0.1; done; sleep 3; echo 1 >clean' 2>/dev/null & wait`

func TestAToolThatCleansUpGetsOneTERMAndFinishes(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string][]string{
		"while it lingers": {"--grace", "1s", "--linger", "1m"},
		"in its grace":     {"--ttl", "10m", "--grace", "1m", "--linger", "0"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := run(t, slowTool, flags...)
			p.number("ready")
			p.signal(syscall.SIGTERM)
			p.wantExit(143)
			require.Equal(t, "TERM\n", p.file("terms"))
			require.NotEmpty(t, p.file("clean"))
		})
	}
}

func TestTroubleWithStandardErrorStopsNothing(t *testing.T) {
	t.Parallel()
	for _, trouble := range []string{"closed", "full"} {
		t.Run(trouble, func(t *testing.T) {
			t.Parallel()
			reader, writer, err := os.Pipe()
			require.NoError(t, err)
			defer writer.Close()
			defer reader.Close()
			if trouble == "closed" {
				require.NoError(t, reader.Close())
			}
			cmd := exec.CommandContext(harness.Context(t), binary, "run", "--ttl", "10m", "--timeout", "2s", "--grace", "1s", lockName(t),
				"--", "sh", "-c", `trap '' TERM; yes >&2; sleep 120`)
			cmd.Env, cmd.Stderr = environment(t, replica), writer
			cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
			require.EqualError(t, cmd.Run(), "exit status 124")
			replica.WantFree(t, lockName(t))
		})
	}
}
