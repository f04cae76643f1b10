// Package generated generates clients from openapi.yaml, and runs them against a real
// replica. The generators and the code that drives the clients are in
// testdata/gen, which is a module of its own.
package generated

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

const specPath = "../../../../openapi.yaml"

var cluster harness.Cluster

func TestMain(m *testing.M) {
	os.Exit(harness.Main(harness.EnsembleSpec{Servers: 1}, func(shared harness.Cluster) error {
		cluster = shared
		return harness.Run(m)
	}))
}

func TestGeneratedClientsDriveAReplica(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata/gen")))
	require.NoError(t, os.Mkdir(filepath.Join(dir, "oapi"), 0o755))
	spec, err := filepath.Abs(specPath)
	require.NoError(t, err)
	replica := cluster.Replica(t, harness.NewRoot())

	// The first run downloads and builds both generators.
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Minute)
	defer cancel()
	goCommand := func(args ...string) string {
		cmd := exec.CommandContext(ctx, "go", args...)
		cmd.Dir, cmd.WaitDelay = dir, 5*time.Second
		cmd.Env = append(os.Environ(), "GOWORK=off", "ZKLOCK_URL=http://"+replica.Addr())
		output, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s\n%s", cmd, output)
		return string(output)
	}
	goCommand("tool", "oapi-codegen", "-generate", "types,client", "-package", "oapi", "-o", "oapi/client.go", spec)
	goCommand("tool", "ogen", "-package", "ogen", "-target", "ogen", spec)

	output := goCommand("test", "-v", "-vet=off", "-count=1", "-timeout=2m", ".")
	require.Contains(t, output, "--- PASS: TestOapiCodegen/tenants/7/invoices")
	require.Contains(t, output, "--- PASS: TestOgen/tenants/7/invoices")
	require.Contains(t, output, "--- PASS: TestOapiCodegenHistory ")
	require.Contains(t, output, "--- PASS: TestOgenHistory ")
}
