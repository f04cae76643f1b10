//go:build unix

package examples

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// The example fails if the fence refuses a transfer, as it would if two tellers
// had an account at once.
func TestTransfersInOppositeOrdersAllArrive(t *testing.T) {
	t.Parallel()
	transfers, tmp := startStaged(t, "transfers")
	require.Zero(t, transfers.ExitStatus(t))
	require.Contains(t, transfers.Output(t), "before: ann 1000, ben 1000, cy 1000; total 3000\n")
	require.Contains(t, transfers.Output(t), "after: ann 960, ben 1020, cy 1020; total 3000\n")
	require.NoError(t, emptyDir(tmp))
}
