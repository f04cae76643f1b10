//go:build unix

package examples

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestPoolRefusesOnlyTheFrozenWorker(t *testing.T) {
	t.Parallel()
	pool, tmp := startStaged(t, "pool")
	require.Zero(t, pool.ExitStatus(t))

	tokens := numbers(t, pool.AwaitMatch(t, `alice gets slot 0 with token (\d+)\n`+
		`bob gets slot 1 with token (\d+)\n`+
		`bob is frozen with SIGSTOP.*\n`+
		`carol gets slot 1 with token (\d+)\n`+
		`carol writes to slot 1 with token \d+: accepted\n`+
		`bob wakes\n`+
		`bob writes to slot 1 with token \d+: refused\n`+
		`alice writes to slot 0 with token \d+: accepted\n`+
		`the slots hold the results of alice and carol\n`))
	require.IsIncreasing(t, tokens)
	require.NoError(t, emptyDir(tmp))
}
