//go:build clients && unix

package packages_test

import (
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

func TestPython(t *testing.T) {
	t.Parallel()
	installs := map[string]string{
		"by path":        harness.Examples(t, "clients/python/README.md", "sh")[0],
		"from a wheel":   `pip wheel --no-deps "$ZKLOCK/clients/python"; pip install ./zklock-*.whl`,
		"from a git URL": `pip install "git+$ORIGIN#subdirectory=clients/python"`,
	}
	for how, install := range installs {
		t.Run(how, func(t *testing.T) {
			t.Parallel()
			shell := project(t)
			shell.Run(t, "python3 -m venv venv")
			shell = shell.With(fmt.Sprintf("PATH=%s/venv/bin:%s", shell.Dir, os.Getenv("PATH")), "PYTHONPATH=")
			shell.Run(t, install+"\n"+`rm -rf "$ZKLOCK"; test -f venv/lib/*/site-packages/zklock/py.typed`)

			require.Regexp(t, `^working with token \d+\nsaving with fencing token \d+\ntraining on GPU 0\naccount-1 is held\naccount-2 is held\n$`,
				runExamples(t, shell, "python", "python", "example.py", "python -W error example.py"))
			require.Equal(t, toured, secured(t, shell).Run(t, "python -W error tour.py"))
		})
	}
}

func TestTheReleasedPythonClientWorksWithACurrentReplica(t *testing.T) {
	t.Parallel()
	shell := releasedProject(t).With("PYTHONPATH=")
	shell.Run(t, `python3 -m venv venv; venv/bin/pip install "$ZKLOCK/clients/python"`)
	require.Equal(t, releaseToured, secured(t, shell).Run(t, "venv/bin/python -W error tour.py"))
}
