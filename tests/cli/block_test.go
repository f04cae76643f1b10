//go:build unix

package cli_test

import (
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

func TestAJobThatIsKilledHalfWayStopsTheNextUntilTheLockIsCleared(t *testing.T) {
	t.Parallel()
	name := lockName(t)
	first := run(t, `echo $ZKLOCK_TOKEN >token; exec sleep 120`, "--block-on", "failure", "--ttl", "8s", "--owner", "ann")
	token := first.number("token")
	const next = `echo "after $ZKLOCK_PREVIOUS_END $ZKLOCK_PREVIOUS_OWNER $ZKLOCK_PREVIOUS_TOKEN"`
	early := run(t, next, "--wait", "forever")
	early.AwaitOutput(t, "waiting for ann")
	awaitWaiter(t)
	first.signal(syscall.SIGKILL)

	why := fmt.Sprintf(`%q is blocked: the hold of ann (token %d) expired `, name, token)
	early.AwaitOutput(t, why)
	late := run(t, `true`, "--wait", "forever", "--skip-if-busy")
	late.AwaitOutput(t, why)
	refused := run(t, next, "--skip-if-busy")
	refused.wantExit(78)
	require.Contains(t, refused.Output(t), why)
	require.NotContains(t, refused.Output(t)+early.Output(t), "after expired")

	start(t, "clear", name, "--reason", "repaired").wantExit(0)
	early.wantExit(0)
	require.Regexp(t, fmt.Sprintf(`warning: .* ann .* expired .*, cleared at .*"repaired"\nafter expired ann %d\n$`, token), early.Output(t))
	late.wantExit(0)
	require.NotContains(t, late.Output(t), "waiting")
}

func TestAJobThatIsStoppedHasFailed(t *testing.T) {
	t.Parallel()
	t.Run("by a signal", func(t *testing.T) {
		t.Parallel()
		p := run(t, `echo 1 >ready; exec sleep 120`, "--block-on", "failure")
		p.number("ready")
		p.signal(syscall.SIGTERM)
		p.wantExit(143)
		require.Equal(t, "signal 15 (SIGTERM)", replica.AwaitBlock(t, lockName(t)).EndReason)
	})
	t.Run("by a revocation", func(t *testing.T) {
		t.Parallel()
		p := run(t, `trap 'exit 0' TERM; echo $ZKLOCK_TOKEN >token; sleep 120 & wait`, "--block-on", "failure", "--keep", "20h")
		p.number("token")
		start(t, "revoke", lockName(t)).wantExit(0)
		p.wantExit(76)
		require.Regexp(t, `^exit status 0; .*revoked`, replica.AwaitBlock(t, lockName(t)).EndReason)
	})
}

func TestAnOwnerWithANULKeepsNoJobFromStarting(t *testing.T) {
	t.Parallel()
	replica.OK(t, replica.OK(t, harness.Acquire(lockName(t), harness.Claim{TTL: time.Minute, Owner: "a\x00b", History: true})).Release())
	p := run(t, `printf %s "$ZKLOCK_PREVIOUS_OWNER"`)
	p.wantExit(0)
	require.Equal(t, `a\x00b`, p.Output(t))
}
