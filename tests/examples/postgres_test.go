//go:build unix

package examples

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

var buildStaged = sync.OnceValues(func() ([]byte, error) {
	return exec.Command("go", "build", "-buildvcs=false", "-o", binDir,
		"../../examples/billing", "../../examples/pool", "../../examples/transfers").CombinedOutput()
})

// startStaged runs an example that needs PostgreSQL, on a replica of its own,
// with tmp as its TMPDIR.
func startStaged(t *testing.T, name string, args ...string) (p *harness.Process, tmp string) {
	t.Helper()
	if debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(debian) == 0 {
		if _, err := exec.LookPath("initdb"); err != nil {
			lacking(t, "PostgreSQL")
		}
	}
	output, err := buildStaged()
	require.NoError(t, err, "%s", output)

	// Not t.TempDir: under root the server is another user, who must get in.
	tmp, err = os.MkdirTemp("", "zklock-examples-")
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(tmp) })
	require.NoError(t, os.Chmod(tmp, os.ModeSticky|0o777))

	replica := cluster.Replica(t, harness.NewRoot())
	cmd := exec.Command(filepath.Join(binDir, name), append(args, "--url", "http://"+replica.Addr())...)
	cmd.Env = append(os.Environ(), "TMPDIR="+tmp)
	return harness.Start(t, cmd), tmp
}

func numbers(t *testing.T, texts []string) []int64 {
	t.Helper()
	parsed := make([]int64, len(texts))
	for i, text := range texts {
		var err error
		parsed[i], err = strconv.ParseInt(text, 10, 64)
		require.NoError(t, err)
	}
	return parsed
}

func emptyDir(dir string) error {
	left, err := os.ReadDir(dir)
	if len(left) > 0 {
		return fmt.Errorf("%s is left in %s", left[0].Name(), dir)
	}
	return err
}
