//go:build clients && unix

package packages_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

const typeScriptManual = "clients/typescript/README.md"

// tsc is the compiler of the node_modules that TOOLS names.
const tsc = `"$TOOLS/.bin/tsc" --strict --target es2022 --typeRoots "$TOOLS/@types" --types node`

// nodeProject is a project that has installed the package with a script.
func nodeProject(t *testing.T, install string) harness.Shell {
	shell := project(t).With("npm_config_audit=false", "npm_config_prefer_offline=true", "npm_config_update_notifier=false")
	shell.Run(t, "npm init --yes\n"+install+`rm -rf "$ZKLOCK"; cp node/* .; rm -r node`)
	require.Equal(t, []string{"zklock"}, strings.Fields(shell.Run(t, "ls node_modules")), "the package has no dependencies")
	replica := cluster.Replica(t, harness.NewRoot())
	return shell.With("ZKLOCK_URL=http://" + replica.Addr())
}

// nodeVersions returns the node on the path, and each claimed one that could be installed.
func nodeVersions(t *testing.T) []string {
	found := harness.NewShell(harness.InCheckout(t, "clients/typescript")).Run(t, "./node-versions.sh")
	return append([]string{"node"}, strings.FieldsFunc(found, func(r rune) bool { return r == '\n' })...)
}

func write(t *testing.T, shell harness.Shell, file, text string) {
	require.NoError(t, os.WriteFile(filepath.Join(shell.Dir, file), []byte(text), 0o600))
}

func TestTypeScriptFromAGitURL(t *testing.T) {
	t.Parallel()
	shell := nodeProject(t, harness.Examples(t, typeScriptManual, "sh")[1])
	require.Equal(t, "ok\n", shell.Run(t, "node loading.cjs"))
}

func TestTypeScriptFromATarball(t *testing.T) {
	t.Parallel()
	shell := nodeProject(t, harness.Examples(t, typeScriptManual, "sh")[0])
	shell = shell.With("TOOLS=" + harness.InCheckout(t, "clients/typescript/node_modules"))
	run := func(name string, test func(t *testing.T)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t)
		})
	}

	run("the examples and the tour, on each Node.js", func(t *testing.T) { testEachNode(t, shell) })
	run("with a user's tools", func(t *testing.T) { testUsersTools(t, shell) })
	for _, host := range []string{"crowd", "no descriptor", "no descriptor but a waiter's", "a worker thread", "a blocked event loop", "exit"} {
		run(host, func(t *testing.T) {
			require.Equal(t, "ok\n", shell.Run(t, `ulimit -n 256; exec node hosts.mjs "$1"`, host))
		})
	}
}

func testEachNode(t *testing.T, shell harness.Shell) {
	examples := append(harness.Examples(t, "README.md", "ts"), harness.Examples(t, typeScriptManual, "ts")...)
	for i, example := range examples {
		write(t, shell, fmt.Sprintf("example%d.mts", i), example)
	}
	shell.Run(t, tsc+" --module nodenext --skipLibCheck example*.mts tour.mts")
	tunnelled := withNamedReplica(t, shell)

	for _, node := range nodeVersions(t) {
		t.Run(strings.TrimSpace(shell.Run(t, `"$1" --version`, node)), func(t *testing.T) {
			require.Regexp(t, `^working with token \d+\nsaving with fencing token \d+\ndebiting 7 under account/7\ntraining on GPU 0\nfirst\nsecond\n$`,
				shell.Run(t, `for example in example*.mjs; do "$1" "$example"; done`, node))
			require.Equal(t, "ok\n", shell.Run(t, `"$1" loading.cjs`, node))
			require.Equal(t, "ok\n", tunnelled.Run(t, `"$1" hosts.mjs tunnel`, node))

			own := shell
			own.Dir = t.TempDir() // Each tour has its own keys.
			require.Equal(t, toured, secured(t, own).Run(t, `"$1" "$2"/tour.mjs`, node, shell.Dir))
		})
	}
}

// testUsersTools uses the package with Jest, a bundler, and a compiler that knows no "exports" for CommonJS.
func testUsersTools(t *testing.T, shell harness.Shell) {
	tools := t.TempDir()
	require.NoError(t, os.CopyFS(tools, os.DirFS("tools")))
	shell.Run(t, `cd "$1"; npm ci --ignore-scripts`, tools)
	shell = shell.With("TOOLS=" + tools + "/node_modules")

	const debited = "account/7 8\n"
	require.Equal(t, debited, shell.Run(t, tsc+" --module commonjs --skipDefaultLibCheck typed.ts; node typed.js"))
	require.Equal(t, debited+debited, shell.Run(t,
		"cp typed.ts next.cts; cp typed.ts next.mts; "+tsc+" --module nodenext --skipLibCheck next.cts next.mts; node next.cjs; node next.mjs"))
	require.Equal(t, debited, shell.Run(t,
		`"$TOOLS/.bin/esbuild" typed.ts --bundle --platform=node --format=esm --outfile=bundle.mjs; node bundle.mjs`))

	const jest = `"$TOOLS/.bin/jest" --cacheDirectory "$TOOLS/.cache" "$1" 2>&1`
	write(t, shell, "manual.test.js", harness.Examples(t, typeScriptManual, "js")[0])
	require.Contains(t, shell.With("ZKLOCK_URL=no service").Run(t, jest, "manual.test.js"), "1 passed, 1 total")
	require.Contains(t, shell.Run(t, jest, "sandbox.test.cjs"), "3 passed, 3 total")
}

// withNamedReplica points a shell at a replica whose certificate is for replica.localhost.
func withNamedReplica(t *testing.T, shell harness.Shell) harness.Shell {
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	template := &x509.Certificate{DNSNames: []string{"replica.localhost"}, NotAfter: time.Now().Add(24 * time.Hour), IsCA: true, BasicConstraintsValid: true}
	template.Subject.CommonName = "replica"
	cert, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	require.NoError(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	require.NoError(t, err)
	write(t, shell, "named.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert})))
	write(t, shell, "named.key", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))

	replica := cluster.Launch(t, harness.ReplicaSpec{Root: harness.NewRoot(), Flags: []string{
		"--tls-cert", filepath.Join(shell.Dir, "named.pem"), "--tls-key", filepath.Join(shell.Dir, "named.key"),
		"--allowed-hosts", "replica.localhost",
	}})
	return shell.With("ZKLOCK_URL=https://"+replica.Addr(), "ZKLOCK_CA_FILE=named.pem", "ZKLOCK_RETRY_FOR=1m", "NO_PROXY=127.0.0.1")
}

func TestTheReleasedTypeScriptClientWorksWithACurrentReplica(t *testing.T) {
	t.Parallel()
	shell := releasedProject(t)
	shell.Run(t, `
		(cd "$ZKLOCK/clients/typescript" && npm ci --include=dev && npm pack)
		npm init --yes
		npm install "$ZKLOCK"/clients/typescript/zklock-*.tgz`)
	shell.Run(t, tsc+" --module nodenext --skipLibCheck tour.mts")
	require.Equal(t, releaseToured, secured(t, shell).Run(t, "node tour.mjs"))

	// The same program works with today's package.
	shell.Run(t, `rm -r node_modules/zklock; ln -s "$1" node_modules/zklock`, harness.InCheckout(t, "clients/typescript"))
	shell.Run(t, tsc+" --module nodenext --skipLibCheck tour.mts; rm keys")
	require.Equal(t, releaseToured, secured(t, shell).Run(t, "node tour.mjs"))
}
