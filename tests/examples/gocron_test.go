//go:build unix

package examples

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

func TestGocronRunsEachJobOnOneHost(t *testing.T) {
	t.Parallel()
	binary := filepath.Join(t.TempDir(), "gocron")
	output, err := exec.Command("go", "build", "-buildvcs=false", "-o", binary, "../../examples/gocron").CombinedOutput()
	require.NoError(t, err, "%s", output)
	replica := cluster.Replica(t, harness.NewRoot())

	// Each host starts once the one before has finished the jobs, as if its clock were late.
	var outputs string
	for range 3 {
		cmd := exec.Command(binary, "-schedule", "* * * * * *", "-keep", "1h")
		cmd.Env = append(os.Environ(), "ZKLOCK_URL=http://"+replica.Addr())
		host := harness.Start(t, cmd)
		host.AwaitMatch(t, "skipping digest")
		host.AwaitMatch(t, "skipping report")
		outputs += host.Output(t)
	}
	require.Equal(t, 1, strings.Count(outputs, "sending the digest"))
	require.Equal(t, 1, strings.Count(outputs, "writing the report with token"))
}
