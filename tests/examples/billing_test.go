//go:build unix

package examples

import (
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

func TestBillingRefusesTheWokenWorker(t *testing.T) {
	t.Parallel()
	billing, tmp := startStaged(t, "billing")
	require.Zero(t, billing.ExitStatus(t))

	tokens := numbers(t, billing.AwaitMatch(t, `(?s)alice gets the lock with token (\d+), and reads a total of 0\n`+
		`.*frozen with SIGSTOP`+
		`.*bob gets the lock with token (\d+), adds 20, and writes 20\n`+
		`.*alice wakes, and sends her total of 100 with token (\d+)\n`+
		`.*PostgreSQL refuses it`+
		`.*alice starts again with token (\d+), adds 100, and writes 120\n`+
		`.*the invoice totals 120`))
	require.Equal(t, tokens[0], tokens[2], "alice wakes with her old token")
	require.IsIncreasing(t, []int64{tokens[0], tokens[1], tokens[3]})
	require.NoError(t, emptyDir(tmp))
}

func TestBillingLosesUpdatesOnlyWithoutTheFence(t *testing.T) {
	t.Parallel()
	const workers, freezes, charges = 3, 3, 4
	billing, _ := startStaged(t, "billing", "stress", "--ttl=1s",
		fmt.Sprint("--workers=", workers), fmt.Sprint("--freezes=", freezes), fmt.Sprint("--charges=", charges))
	require.Zero(t, billing.ExitStatus(t))

	// Freezes, writes refused, acknowledged, in database, lost.
	const columns, all = ` +(\d+) +(\d+) +(\d+) +(\d+) +(\d+)\n`, workers * freezes * charges
	require.Equal(t, []int64{freezes, freezes, all, all, 0}, numbers(t, billing.AwaitMatch(t, `\non`+columns)))
	off := numbers(t, billing.AwaitMatch(t, `\noff`+columns))
	require.Equal(t, []int64{freezes, 0, all}, off[:3])
	require.LessOrEqual(t, off[3], int64(all-freezes), "every freeze loses an update")
	require.Equal(t, all-off[3], off[4])
}

func TestBillingLeavesNothingBehindWhenKilled(t *testing.T) {
	t.Parallel()
	need(t, "ps")
	billing, tmp := startStaged(t, "billing", "--ttl=1m") // alice stays frozen for that long
	alice := billing.AwaitMatch(t, `alice \(pid (\d+)\) is frozen`)[0]
	harness.Eventually(t, func() error {
		if state := processes(t)[alice].state; !strings.HasPrefix(state, "T") {
			return fmt.Errorf("alice is in state %q, not stopped", state)
		}
		return nil
	})

	// PostgreSQL detaches from its parent, but names its directory.
	family := map[string]string{}
	table := processes(t)
	for pid, p := range table {
		for up := pid; table[up].parent != ""; up = table[up].parent {
			if up == strconv.Itoa(billing.Pid) || strings.Contains(table[up].command, tmp) {
				family[pid] = p.command
			}
		}
	}
	require.Contains(t, family, alice)
	require.Contains(t, fmt.Sprint(family), "postgres -D")

	require.NoError(t, billing.Kill())
	harness.Eventually(t, func() error {
		for pid, p := range processes(t) {
			if family[pid] != "" && !strings.HasPrefix(p.state, "Z") {
				return fmt.Errorf("process %s is left: %s", pid, p.command)
			}
		}
		return emptyDir(tmp)
	})
}

type process struct{ parent, state, command string }

// processes lists the machine's processes by id.
func processes(t *testing.T) map[string]process {
	t.Helper()
	output, err := exec.Command("ps", "-A", "-ww", "-o", "pid=", "-o", "ppid=", "-o", "stat=", "-o", "args=").Output()
	require.NoError(t, err)
	table := map[string]process{}
	for line := range strings.Lines(string(output)) {
		if f := strings.Fields(line); len(f) > 3 && f[0] != f[1] {
			table[f[0]] = process{f[1], f[2], strings.Join(f[3:], " ")}
		}
	}
	return table
}
