//go:build unix

package cli_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

func TestAHigherPriorityGoesFirstAndTheOthersAreTold(t *testing.T) {
	t.Parallel()
	name := lockName(t)
	held := replica.OK(t, harness.Acquire(name, harness.Claim{TTL: time.Hour}))
	const job = `echo $ZKLOCK_TOKEN >token`
	plain := run(t, job, "--wait", "forever", "--owner", "plain")
	replica.AwaitWaiters(t, name, 1)
	low := run(t, job, "--wait", "forever", "--owner", "low", "--priority", "-5")
	low.AwaitOutput(t, "in the queue, 1 with a higher priority\n")
	replica.AwaitWaiters(t, name, 2)
	high := run(t, job, "--wait", "forever", "--owner", "high", "--priority", "10")
	high.AwaitOutput(t, "in the queue, 2 with a lower priority\n")
	replica.AwaitWaiters(t, name, 3)

	status := start(t, "status", name)
	status.wantExit(0)
	require.Regexp(t, `high .* priority 10\n.* plain .* -\n.* low .* priority -5\n$`, status.Output(t))
	replica.OK(t, held.Release())
	require.IsIncreasing(t, []int64{high.number("token"), plain.number("token"), low.number("token")})
}

func TestAWaitForAnyNameTellsOfBlocksAndPassesOverThem(t *testing.T) {
	t.Parallel()
	name, second, third := lockName(t), lockName(t)+"-2", lockName(t)+"-3"
	block := func(name string) {
		replica.OK(t, harness.Fail(name, replica.OK(t, harness.Acquire(name, harness.Claim{TTL: time.Hour, BlockOn: "failure"})).Lease.Token))
	}
	block(name)
	block(second)
	held := replica.OK(t, harness.Acquire(third, harness.Claim{TTL: time.Hour, Owner: "ann"}))

	const job = `echo "on $ZKLOCK_NAME"`
	stuck := run(t, job, "--wait", "forever", "--or", second)
	p := run(t, job, "--wait", "forever", "--or", third)
	stuck.AwaitOutput(t, "waiting for a block to be cleared; all the names are blocked")
	p.AwaitOutput(t, fmt.Sprintf("passing over a name: %q is blocked", name))
	p.AwaitOutput(t, "waiting for ann")

	replica.OK(t, held.Release())
	p.wantExit(0)
	require.Contains(t, p.Output(t), "on "+third+"\n")
	require.NotContains(t, p.Output(t), "to be cleared")
	start(t, "clear", second, "--reason", "repaired").wantExit(0)
	stuck.wantExit(0)
	require.Contains(t, stuck.Output(t), "on "+second+"\n")
}
