//go:build unix

package goclient_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

func TestRunningOutOfDescriptorsCostsNoLease(t *testing.T) {
	t.Parallel()
	binary := filepath.Join(t.TempDir(), "crowd")
	output, err := exec.Command("go", "build", "-buildvcs=false", "-o", binary, "./testdata/crowd").CombinedOutput()
	require.NoError(t, err, "%s", output)

	ctx, cancel := context.WithTimeout(t.Context(), 3*harness.Patience)
	defer cancel()
	crowd := exec.CommandContext(ctx, binary, harness.NewKey())
	crowd.Env = append(os.Environ(), "ZKLOCK_URL=http://"+common.Addr())
	output, err = crowd.CombinedOutput()
	require.NoError(t, err, "%s", output)
	require.Equal(t, "all had their turns\n", string(output))
}
