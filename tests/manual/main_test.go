//go:build unix

// Package manual_test runs the manual's examples as they are written, apart from
// their addresses. It also checks the links, and the reference against its source.
package manual_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/zklock/tests/harness"
)

var (
	cluster harness.Cluster
	binary  string
)

func TestMain(m *testing.M) {
	os.Exit(harness.Main(harness.EnsembleSpec{Servers: 1}, func(shared harness.Cluster) error {
		cluster, binary = shared, shared.Backend.(*harness.Local).Binary()
		return harness.Run(m)
	}))
}

// files lists the project's files that match git's patterns.
func files(t *testing.T, patterns ...string) []string {
	shell := harness.NewShell(harness.InCheckout(t, "."))
	return strings.Fields(shell.Run(t, `git ls-files --cached --others --exclude-standard "$@"`, patterns...))
}

// reader is somebody who follows a page, with a replica and a directory of their own.
type reader struct {
	harness.Shell
	addr string // stands in for localhost:8080
}

func readerAt(dir, addr string) reader {
	return reader{harness.NewShell(dir, "ZKLOCK_URL=http://"+addr, "ZKLOCK_RETRY_FOR=1m", "no_proxy=127.0.0.1", "GORACE=atexit_sleep_ms=0"), addr}
}

// newReader has zklock in bin and on the PATH, and the programs that the guides take for granted.
func newReader(t *testing.T) reader {
	r := readerAt(t.TempDir(), cluster.Replica(t, harness.NewRoot()).Addr())
	harness.Must(t, os.CopyFS(r.Dir, os.DirFS("testdata")))
	r.Shell = r.With("PATH=" + filepath.Join(r.Dir, "bin") + ":" + os.Getenv("PATH"))
	r.Run(t, `mkdir bin; ln -s "$1" bin/zklock`, binary)
	return r
}

func (r reader) readdress(example string) string {
	return strings.NewReplacer("localhost:8080", r.addr, "127.0.0.1:8080", r.addr).Replace(example)
}
