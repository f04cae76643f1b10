//go:build unix

// Package dist_test uses zklock as someone who has no checkout. Run it with
// "make dist-test".
package dist_test

import (
	"crypto/sha256"
	"debug/buildinfo"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"

	"example.com/zklock/internal/ensemble"
)

// release returns the checkout's root and the version that "make dist" was given.
func release(t *testing.T) (root, version string) {
	if version = os.Getenv("ZKLOCK_TEST_DIST_VERSION"); version == "" {
		t.Skip(`this needs the release archives; run "make dist-test"`)
	}
	root, err := filepath.Abs("../../..")
	require.NoError(t, err)
	return root, version
}

func run(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s\n%s", cmd, out)
	return strings.TrimSpace(string(out))
}

func TestArchives(t *testing.T) {
	root, version := release(t)
	sums, err := os.ReadFile(filepath.Join(root, "dist", "SHA256SUMS"))
	require.NoError(t, err)

	targets := strings.Fields(os.Getenv("TARGETS"))
	if len(targets) == 0 {
		targets = released
	}
	for _, target := range targets {
		t.Run(target, func(t *testing.T) {
			goos, goarch, _ := strings.Cut(target, "/")
			name := fmt.Sprintf("zklock_%s_%s_%s", version, goos, goarch)
			suffix, binary, unpack := ".tar.gz", "zklock", []string{"tar", "-xzf"}
			if goos == "windows" {
				suffix, binary, unpack = ".zip", "zklock.exe", []string{"unzip", "-q"}
			}
			archive := filepath.Join(root, "dist", name+suffix)
			content, err := os.ReadFile(archive)
			require.NoError(t, err)
			require.Contains(t, string(sums), fmt.Sprintf("%x  %s\n", sha256.Sum256(content), name+suffix))

			dir := t.TempDir()
			run(t, dir, unpack[0], unpack[1], archive)
			binary = filepath.Join(dir, name, binary)
			info, err := buildinfo.ReadFile(binary)
			require.NoError(t, err)
			require.Subset(t, info.Settings, []debug.BuildSetting{
				{Key: "GOOS", Value: goos}, {Key: "GOARCH", Value: goarch}, {Key: "CGO_ENABLED", Value: "0"},
			})
			if goos == runtime.GOOS && goarch == runtime.GOARCH {
				require.Equal(t, "zklock "+version+" "+target, run(t, dir, binary, "version"))
				tryDev(t, binary)
			}
		})
	}
}

func TestInstallFromAClone(t *testing.T) {
	release(t)
	dir := t.TempDir()
	clone := filepath.Join(dir, "clone")
	run(t, dir, "git", "clone", "-q", harness.Snapshot(t), clone)
	commit := run(t, clone, "git", "rev-parse", "--short=12", "HEAD")
	t.Setenv("GOBIN", filepath.Join(dir, "bin"))
	run(t, clone, "go", "install", "-buildvcs=true", ".")
	require.NoError(t, os.RemoveAll(clone))

	binary := filepath.Join(dir, "bin", "zklock")
	require.Contains(t, run(t, dir, binary, "version"), commit)
	tryDev(t, binary)
}

// tryDev runs "zklock dev" in an empty directory, and uses a lock.
func tryDev(t *testing.T, binary string) {
	port, err := ensemble.FreePort()
	require.NoError(t, err)
	addr, dir := fmt.Sprintf("127.0.0.1:%d", port), t.TempDir()

	cmd := exec.Command(binary, "dev", "--listen", addr)
	cmd.Dir = dir
	cmd.Env = harness.Environment("XDG_STATE_HOME=" + dir)
	dev := harness.Start(t, cmd)

	caller, err := harness.NewCaller(addr)
	require.NoError(t, err)
	require.NoError(t, caller.WaitFor(harness.Context(t), "/readyz"))
	grant := caller.Settle(t, harness.Acquire("report", harness.Claim{Key: harness.NewKey()})).Want(t, http.StatusOK)
	caller.Settle(t, grant.Renewal()).Want(t, http.StatusOK)
	caller.Settle(t, grant.Release()).Want(t, http.StatusNoContent)
	require.Contains(t, string(caller.OK(t, harness.Get("/openapi.yaml")).Body), "openapi:")
	require.NoError(t, dev.Signal(syscall.SIGTERM))
	require.Zero(t, dev.ExitStatus(t))
}
