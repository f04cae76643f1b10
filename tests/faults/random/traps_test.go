package random

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

func TestWritesAreToldApart(t *testing.T) {
	const dir = locks + "/00/n"
	const first, second = dir + "/l-first", dir + "/l-second"
	kinds := func(steps []harness.Op) (kinds []string) {
		for _, w := range writes {
			if w.match(lasting(steps)) {
				kinds = append(kinds, w.kind)
			}
		}
		return kinds
	}
	create, remove := harness.Op{Code: harness.OpCreate, Path: second}, harness.Op{Code: harness.OpDelete, Path: second}
	grant := []harness.Op{{Code: harness.OpCheck, Path: locks + "/7f"}, create, remove, create}
	require.Equal(t, []string{"new holder"}, kinds(grant))
	require.Equal(t, []string{"new holder", "renewal"}, kinds(slices.Concat(grant, []harness.Op{{Code: harness.OpDelete, Path: first}})))

	raise := harness.Op{Code: harness.OpSetData, Path: locks + "/7f"}
	require.True(t, hasCutoff(grant))
	require.False(t, hasCutoff(grant[1:]))
	require.Equal(t, []string{"new holder", "raised cutoff"}, kinds([]harness.Op{raise, create}))
	require.Equal(t, []string{"new holder", "release or expiry", "waiter's removal", "queued grant", "hand-over"}, kinds([]harness.Op{
		grant[0], {Code: harness.OpSetData, Path: dir}, {Code: harness.OpDelete, Path: dir + "/q/p-next"}, {Code: harness.OpDelete, Path: first}, create,
	}))
}
