package cli_test

import (
	"errors"
	"fmt"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

// runForking runs a job with a daemon, a child in a session of its own, and an
// orphan in a group of its own. All three ignore TERM.
func runForking(t *testing.T, flags ...string) (p *process, pids []int64) {
	p = run(t, `export stay='trap "" TERM; echo $$ >$0; exec sleep 100'
		(setsid sh -c "$stay" daemon &)
		setsid sh -c "$stay" child &
		bash -c 'set -m; sh -c "$stay" orphan &'
		wait`, flags...)
	return p, []int64{p.number("daemon"), p.number("child"), p.number("orphan")}
}

func TestNoProcessOutlivesTheLeaseHoweverTheJobForks(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		disturb func(*process)
		notice  string
	}{
		"the token is revoked":   {func(p *process) { start(p.t, "revoke", lockName(p.t)).wantExit(0) }, "revoked; ending"},
		"the wrapper is killed":  {func(p *process) { p.signal(syscall.SIGKILL) }, "zklock run has died"},
		"the wrapper is stopped": {func(p *process) { p.signal(syscall.SIGSTOP) }, "not renewed in time"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p, pids := runForking(t, "--ttl", "8s")
			tc.disturb(p)
			succeed(t, replica)
			for _, pid := range pids {
				require.False(t, running(t, pid))
			}
			p.AwaitOutput(t, tc.notice)
		})
	}
}

func TestAfterASuccessADaemonIsAnnouncedAndOtherLeftoversAreEnded(t *testing.T) {
	t.Parallel()
	p := run(t, `setsid sh -c 'echo $$ >daemon; exec sleep 100' &
		bash -c 'set -m; sleep 100 & echo $! >orphan'
		until [ -s daemon ]; do sleep 0.1; done`, "--linger", "1s")
	daemon := p.number("daemon")
	t.Cleanup(func() { _ = syscall.Kill(int(daemon), syscall.SIGKILL) })
	p.wantExit(0)
	require.False(t, running(t, p.number("orphan")))
	require.True(t, running(t, daemon))
	require.Contains(t, p.Output(t), fmt.Sprintf("(pid %d), which will run on without the lock", daemon))
}

func TestAChildThatTheWrapperInheritsIsNotPartOfTheJob(t *testing.T) {
	t.Parallel()
	p := run(t, `bash -c 'set -m; sleep 100 & echo $! >bystander; exec zklock run --timeout 0.2 "$ZKLOCK_NAME-inner" -- sleep 100'
		echo $? >status; exec sleep 100`)
	require.EqualValues(t, 124, p.number("status"))
	require.True(t, running(t, p.number("bystander")))
	p.signal(syscall.SIGKILL)
	harness.Eventually(t, func() error {
		if running(t, p.number("bystander")) {
			return errors.New("it is part of the outer job, and still runs")
		}
		return nil
	})
}
