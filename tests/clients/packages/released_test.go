//go:build clients && unix

package packages_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

// releasedProject has the latest release's tours, and ZKLOCK names that release's source.
func releasedProject(t *testing.T) harness.Shell {
	source := harness.LatestRelease.Source(t)
	shell := harness.NewShell(t.TempDir(), "ZKLOCK="+source, "TOOLS="+source+"/clients/typescript/node_modules", "no_proxy=127.0.0.1")
	require.NoError(t, os.CopyFS(shell.Dir, os.DirFS(filepath.Join(source, "tests/clients/packages/testdata"))))
	return shell
}
