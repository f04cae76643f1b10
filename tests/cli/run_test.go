//go:build unix

package cli_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

// runStubborn runs a script that notes a TERM in a file, and has a child that
// only KILL ends. A forwarded signal shows that supervision has begun.
func runStubborn(t *testing.T, flags ...string) (p *process, child int64) {
	p = run(t, `trap '' TERM USR1; sleep 120 & trap 'echo 1 >term' TERM; trap 'echo $! >child' USR1
		echo 1 >ready; while :; do wait; done`, flags...)
	p.number("ready")
	p.signal(syscall.SIGUSR1)
	child = p.number("child")
	require.True(t, running(t, child))
	return p, child
}

func TestReleasingTheTokenEndsTheWholeGroup(t *testing.T) {
	t.Parallel()
	p := run(t, `sleep 120 & echo $! >child; echo $ZKLOCK_TOKEN >token; wait`, "--ttl", "6s")
	replica.OK(t, harness.Release(lockName(t), p.number("token")))
	p.wantExit(76)
	require.False(t, running(t, p.number("child")))
	require.Contains(t, p.Output(t), "the lease is lost")
}

func TestTheGroupIsDeadBeforeTheNextGrantWhileRenewalsHang(t *testing.T) {
	t.Parallel()
	root := harness.NewRoot()
	frozen, other := cluster.Replica(t, root), cluster.Replica(t, root)
	p, child := runStubborn(t, "--ttl", "8s", "--url", "http://"+frozen.Addr())
	require.NoError(t, frozen.Freeze())
	succeed(t, other)
	require.False(t, running(t, child))
	require.NotEmpty(t, p.file("term"), "TERM comes first")
	p.wantExit(76)
}

func TestTheGroupIsDeadBeforeTheNextGrantWhileTheWrapperIsStopped(t *testing.T) {
	t.Parallel()
	p, child := runStubborn(t, "--ttl", "8s")
	p.signal(syscall.SIGSTOP)
	succeed(t, replica)
	require.False(t, running(t, child))
	p.signal(syscall.SIGCONT)
	p.wantExit(76)
}

func TestTheGroupDiesWithAKilledWrapper(t *testing.T) {
	t.Parallel()
	p, child := runStubborn(t, "--ttl", "10m") // so that the deadline cannot be the cause
	p.signal(syscall.SIGKILL)
	harness.Eventually(t, func() error {
		if running(t, child) {
			return errors.New("the command's child still runs")
		}
		return nil
	})
}

func TestLeftoversAreEndedBeforeTheRelease(t *testing.T) {
	t.Parallel()
	p := run(t, `trap '' TERM; sleep 120 & echo $! >child`, "--ttl", "10m", "--grace", "2s", "--linger", "1s")
	child := p.number("child")
	succeed(t, replica)
	require.False(t, running(t, child))
	p.wantExit(0)
	require.Regexp(t, `--linger of 1s is over; ending .*\n.*killing`, p.Output(t))
}

func TestSignalsReachTheCommand(t *testing.T) {
	t.Parallel()
	p := run(t, `trap 'echo 1 >usr1' USR1; trap 'exit 7' TERM; echo 1 >ready; while :; do sleep 0.1; done`, "--min-hold", "10m")
	p.number("ready")
	p.signal(syscall.SIGUSR1)
	p.number("usr1")
	p.signal(syscall.SIGTERM)
	p.wantExit(7)
	replica.WantFree(t, lockName(t))
}

func TestAStandbyEndsOnTERMWithoutRunning(t *testing.T) {
	t.Parallel()
	replica.OK(t, harness.Acquire(lockName(t), harness.Claim{TTL: 2 * time.Minute}))
	p := run(t, `echo 1 >ran`, "--wait", "forever")
	awaitWaiter(t)
	p.signal(syscall.SIGTERM)
	p.wantExit(143)
	require.Empty(t, p.file("ran"))
	require.Zero(t, replica.OK(t, harness.Inspect(lockName(t))).State.WaiterCount, "its place is given up")
}

func TestMinHoldMakesAQuickJobRunOnce(t *testing.T) {
	t.Parallel()
	first := run(t, `echo 1 >ran`, "--ttl", "6s", "--min-hold", "2m")
	first.number("ran")
	time.Sleep(7 * time.Second) // the late host's clock, off by more than the TTL
	late := run(t, `echo 1 >ran`, "--min-hold", "2m")
	late.wantExit(75)
	require.Empty(t, late.file("ran"))

	first.signal(syscall.SIGTERM)
	first.wantExit(0)
	replica.WantFree(t, lockName(t))
}

func TestMinHoldEndsByItself(t *testing.T) {
	t.Parallel()
	began := time.Now()
	run(t, `exit 3`, "--min-hold", "3s").wantExit(3)
	require.GreaterOrEqual(t, time.Since(began), 3*time.Second)
	replica.WantFree(t, lockName(t))
}

func TestArgumentsArriveByteForByte(t *testing.T) {
	t.Parallel()
	p := start(t, "run", lockName(t), "--", "printf", "[%s]", "\xff", "a,b", "", "$HOME *", "--ttl", "--", "--help")
	p.wantExit(0)
	require.Equal(t, "[\xff][a,b][][$HOME *][--ttl][--][--help]", p.Output(t))
}

func TestAnIgnoredHangUpStaysIgnored(t *testing.T) {
	t.Parallel()
	p := run(t, `trap '' HUP; zklock run "$ZKLOCK_NAME-inner" -- sh -c 'kill -HUP $PPID $$; echo alive'`)
	p.wantExit(0)
	require.Equal(t, "alive\n", p.Output(t))
}

func TestAnIgnoredInterruptStaysIgnored(t *testing.T) {
	t.Parallel()
	p := run(t, `trap '' INT; zklock run "$ZKLOCK_NAME-inner" -- sh -c 'kill -INT $PPID $$; echo alive'`)
	p.wantExit(0)
	require.Equal(t, "alive\n", p.Output(t))
}

func TestANestedRunSetsItsOwnTerms(t *testing.T) {
	t.Parallel()
	p := run(t, `ZKLOCK_SHARED=true ZKLOCK_WAIT=1 ZKLOCK_MIN_HOLD=1ms ZKLOCK_GRACE=1 ZKLOCK_ALSO="$ZKLOCK_NAME-too" ZKLOCK_REASON=why \
		ZKLOCK_KEEP=1ms ZKLOCK_SKIP_IF_BUSY=true ZKLOCK_TIMEOUT=1h ZKLOCK_LINGER=1 zklock run "$ZKLOCK_NAME-inner" -- env`, "--max-holders", "2")
	p.wantExit(0)
	require.Contains(t, p.Output(t), "ZKLOCK_TOKEN=")
	require.NotRegexp(t, `ZKLOCK_(SHARED|WAIT|MIN_HOLD|GRACE|ALSO|REASON|SLOT|KEEP|SKIP_IF_BUSY|TIMEOUT|LINGER)=`, p.Output(t))
}

func TestAcquireReleasesWhenNobodyReadsTheToken(t *testing.T) {
	t.Parallel()
	reader, writer, err := os.Pipe()
	require.NoError(t, err)
	defer writer.Close()
	require.NoError(t, reader.Close())
	cmd := exec.CommandContext(harness.Context(t), binary, "acquire", "--ttl", "10m", lockName(t))
	cmd.Env, cmd.Stdout = environment(t, replica), writer
	require.EqualError(t, cmd.Run(), "exit status 1")
	replica.WantFree(t, lockName(t))
}

func TestARevokedRunStopsGracefullyUnderTheLockAndReleases(t *testing.T) {
	t.Parallel()
	p := run(t, `trap 'echo 1 >term; until [ -e finish ]; do sleep 0.1; done; echo 1 >finished; exit 0' TERM
		echo $ZKLOCK_TOKEN >token; while :; do sleep 0.1; done`, "--ttl", "30s", "--grace", "12s")
	token := p.number("token")
	start(t, "revoke", lockName(t)).wantExit(0)
	p.number("term")
	replica.WantHeld(t, harness.Lease{Holder: harness.Holder{Name: lockName(t), Token: token}})
	require.NoError(t, os.WriteFile(filepath.Join(p.Dir, "finish"), nil, 0o600))
	p.wantExit(76)
	require.NotEmpty(t, p.file("finished"))
	require.Contains(t, p.Output(t), "revoked")
	replica.WantFree(t, lockName(t))
}
