//go:build clients && unix

// Package packages_test installs the Python and TypeScript clients outside the
// checkout. It then runs the READMEs' examples, and a tour of every call.
// The latest release's clients take their own tours, on a replica of this build.
package packages_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

var cluster harness.Cluster

func TestMain(m *testing.M) {
	os.Exit(harness.Main(harness.EnsembleSpec{Servers: 1}, func(shared harness.Cluster) error {
		cluster = shared
		return harness.Run(m)
	}))
}

// releaseToured is what the latest release's tours print.
const releaseToured = `denied 401
denied 403
held by ann because freeze
shared by 2
slots 0 1, then full
names team/a team/b
listed team/a team/b
watched free held
lengthened to 120
renewed
revoked
lost revoked
stale 410
`

// toured is what the tours in testdata print.
const toured = releaseToured + `blocked team/m by ann, failed
after failed, cleared by team
history released failed
`

// project is an empty project beside a clone, which ZKLOCK names.
func project(t *testing.T) harness.Shell {
	shell := harness.NewShell(t.TempDir(), "ORIGIN="+harness.Snapshot(t), "ZKLOCK="+t.TempDir(), "no_proxy=127.0.0.1")
	require.NoError(t, os.CopyFS(shell.Dir, os.DirFS("testdata")))
	shell.Run(t, `git clone -q "$ORIGIN" "$ZKLOCK"`)
	return shell
}

// runExamples saves each example of the two READMEs in a file, and returns what they all print.
func runExamples(t *testing.T, shell harness.Shell, folder, language, file, command string) (output string) {
	shell = shell.With("ZKLOCK_URL=http://" + cluster.Replica(t, harness.NewRoot()).Addr())
	for _, page := range []string{"README.md", "clients/" + folder + "/README.md"} {
		for _, example := range harness.Examples(t, page, language) {
			require.NoError(t, os.WriteFile(filepath.Join(shell.Dir, file), []byte(example), 0o600))
			output += shell.Run(t, command)
		}
	}
	return output
}

// secured points a shell at a replica that demands an API key and a client certificate.
func secured(t *testing.T, shell harness.Shell) harness.Shell {
	in := func(name string) string { return filepath.Join(shell.Dir, name) }
	harness.NewIdentity(t, "replica").Save(t, in("replica.pem"), in("replica.key"))
	harness.NewIdentity(t, "caller").Save(t, in("caller.pem"), in("caller.key"))
	binary := cluster.Backend.(*harness.Local).Binary()
	shell.Run(t, `"$1" keygen team --prefix team/ --append keys >key`, binary)
	replica := cluster.Launch(t, harness.ReplicaSpec{Root: harness.NewRoot(), Flags: []string{
		"--keys", in("keys"), "--tls-cert", in("replica.pem"), "--tls-key", in("replica.key"), "--tls-client-ca", in("caller.pem"),
	}})
	shell = shell.With("ZKLOCK_URL=https://"+replica.Addr(), "ZKLOCK_API_KEY_FILE=key",
		"ZKLOCK_CA_FILE=replica.pem", "ZKLOCK_CERT_FILE=caller.pem", "ZKLOCK_KEY_FILE=caller.key")
	shell.Run(t, `"$1" status --retry-for 1m team/ready`, binary)
	return shell
}
