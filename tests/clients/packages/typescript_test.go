//go:build clients && unix

package packages_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

// compileAndRun is the script for a TypeScript program. TOOLS names a node_modules with the compiler.
func compileAndRun(program string) string {
	const tsc = `"$TOOLS/.bin/tsc" --strict --target es2022 --module nodenext --typeRoots "$TOOLS/@types" --types node`
	return fmt.Sprintf("%s %s.mts; node %s.mjs", tsc, program, program)
}

// npm cannot install a subfolder from a git URL, so this packs the one in a clone.
func TestTypeScript(t *testing.T) {
	t.Parallel()
	shell := project(t)
	shell.Run(t, "npm init --yes\n"+harness.Examples(t, "clients/typescript/README.md", "sh")[0]+`rm -rf "$ZKLOCK"`)
	require.Equal(t, []string{"zklock"}, strings.Fields(shell.Run(t, "ls node_modules")), "the package has no dependencies")

	shell = shell.With("TOOLS=" + harness.InCheckout(t, "clients/typescript/node_modules"))
	require.Regexp(t, `^working with token \d+\nsaving with fencing token \d+\ntraining on GPU 0\n$`,
		runExamples(t, shell, "typescript", "ts", "example.mts", compileAndRun("example")))
	require.Equal(t, toured, secured(t, shell).Run(t, compileAndRun("tour")))
}

func TestTheReleasedTypeScriptClientWorksWithACurrentReplica(t *testing.T) {
	t.Parallel()
	shell := releasedProject(t)
	shell.Run(t, `
		(cd "$ZKLOCK/clients/typescript" && npm ci --include=dev && npm pack)
		npm init --yes
		npm install "$ZKLOCK"/clients/typescript/zklock-*.tgz`)
	require.Equal(t, releaseToured, secured(t, shell).Run(t, compileAndRun("tour")))
}
