//go:build clients && unix

package packages_test

import (
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

const pythonManual = "clients/python/README.md"

// pythonTools is a shell whose python has the client and its pinned tools.
func pythonTools(t *testing.T) harness.Shell {
	bin := harness.InCheckout(t, "clients/python/.venv/bin")
	require.DirExists(t, bin, `run "make -C clients/python tools" first`)
	shell := harness.NewShell(t.TempDir(), "PATH="+bin+":"+os.Getenv("PATH"), "PYTHONDONTWRITEBYTECODE=1")
	require.NoError(t, os.CopyFS(shell.Dir, os.DirFS("testdata")))
	return shell
}

// withOwnEnvironment gives a shell a virtual environment with no packages. The tools' pip installs into it.
func withOwnEnvironment(t *testing.T, shell harness.Shell) harness.Shell {
	tools := harness.InCheckout(t, "clients/python/.venv/bin")
	shell.Run(t, `"$1/python" -m venv --without-pip venv; ln -s "$1/pip" venv/bin/pip`, tools)
	return shell.With(fmt.Sprintf("PATH=%s/venv/bin:%s", shell.Dir, os.Getenv("PATH")),
		"PIP_PYTHON="+shell.Dir+"/venv/bin/python", "PYTHONPATH=")
}

func TestPython(t *testing.T) {
	t.Parallel()
	documented := harness.Examples(t, pythonManual, "sh")
	installs := map[string]string{
		"by path":        documented[0],
		"from a git URL": documented[1],
		"from a wheel":   `pip wheel --no-deps "$ZKLOCK/clients/python"; pip install ./zklock-*.whl`,
	}
	for how, install := range installs {
		t.Run(how, func(t *testing.T) {
			t.Parallel()
			shell := withOwnEnvironment(t, project(t))
			shell.Run(t, install+"\n"+`rm -rf "$ZKLOCK"; test -f venv/lib/*/site-packages/zklock/py.typed`)
			shell.Run(t, `python -c 'import zklock.testing'`)

			require.Regexp(t, `^working with token \d+\nsaving with fencing token \d+\nholding account/42 account/7\ntraining on GPU 0\n$`,
				runExamples(t, shell, "python", "python", "example.py", "python -W error example.py"))
		})
	}
}

func TestThePythonTour(t *testing.T) {
	t.Parallel()
	require.Equal(t, toured, secured(t, pythonTools(t)).Run(t, "python -W error tour.py"))
}

func TestTheReleasedPythonClientWorksWithACurrentReplica(t *testing.T) {
	t.Parallel()
	shell := withOwnEnvironment(t, releasedProject(t))
	shell.Run(t, `pip install "$ZKLOCK/clients/python"`)
	require.Equal(t, releaseToured, secured(t, shell).Run(t, "python -W error tour.py"))
}

func TestTheReleasedPythonTourRunsOnTheCurrentClient(t *testing.T) {
	t.Parallel()
	python := harness.InCheckout(t, "clients/python/.venv/bin/python")
	require.Equal(t, releaseToured, secured(t, releasedProject(t)).Run(t, `"$1" -W error tour.py`, python))
}

func TestThePythonGuides(t *testing.T) {
	t.Parallel()
	url := "ZKLOCK_URL=http://" + cluster.Replica(t, harness.NewRoot()).Addr()
	for _, guide := range []string{"scheduled", "partitions"} {
		t.Run(guide, func(t *testing.T) {
			t.Parallel()
			pythonTools(t).With(url).Run(t, `pytest -p no:cacheprovider --basetemp tmp -k "$1" "$2"`,
				guide, harness.InCheckout(t, "examples/python/test_guides.py"))
		})
	}
	t.Run("the double", func(t *testing.T) {
		t.Parallel()
		shell := pythonTools(t)
		example := harness.Examples(t, pythonManual, "py")[0]
		require.NoError(t, os.WriteFile(filepath.Join(shell.Dir, "test_report.py"), []byte(example), 0o600))
		require.Contains(t, shell.Run(t, "pytest"), "2 passed")
	})
}

func TestPythonWaitersLeaveTheHolderItsDescriptors(t *testing.T) {
	t.Parallel()
	url := "ZKLOCK_URL=http://" + cluster.Replica(t, harness.NewRoot()).Addr()
	for _, waiters := range []string{"threads", "tasks"} {
		t.Run(waiters, func(t *testing.T) {
			t.Parallel()
			require.Equal(t, "renewed\nopened files\ntook another lock\n300 had their turns\n",
				pythonTools(t).With(url).Run(t, `python -W error python/crowd.py "$1"`, waiters))
		})
	}
}

// The replica has a name that only the proxy knows, since loopback is never proxied.
func TestPythonTunnelsThroughAProxy(t *testing.T) {
	t.Parallel()
	replica := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "Bearer key", r.Header.Get("Authorization"))
		assert.Empty(t, r.Header.Get("Proxy-Authorization"))
		_, _ = fmt.Fprintf(w, `{"name":"x","state":"free","holders":[],"holder_count":0,"waiters":[],"waiter_count":0,"version":%q}`,
			strings.Repeat("many TLS records ", 10000))
	}))
	t.Cleanup(replica.Close)
	for _, start := range []func(http.Handler) *httptest.Server{httptest.NewServer, httptest.NewTLSServer} {
		proxy := start(tunnelTo(t, replica.Listener.Addr()))
		t.Cleanup(proxy.Close)
		shell := pythonTools(t).With("HTTPS_PROXY="+strings.Replace(proxy.URL, "//", "//ann:secret@", 1), "NO_PROXY=", "no_proxy=",
			"ZKLOCK_URL=https://example.com", "ZKLOCK_CA_FILE=ca.pem", "ZKLOCK_API_KEY=key")
		require.NoError(t, os.WriteFile(filepath.Join(shell.Dir, "ca.pem"),
			pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: replica.Certificate().Raw}), 0o600))
		require.Equal(t, "free free\n", shell.Run(t, `python -W error -c 'import asyncio, zklock
print(zklock.Client().inspect("x").state, asyncio.run(zklock.AsyncClient().inspect("x")).state)'`))
	}
}

// tunnelTo is a proxy that connects every caller to one address.
func tunnelTo(t *testing.T, target net.Addr) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "CONNECT example.com:443", r.Method+" "+r.Host)
		assert.NotEmpty(t, r.Header.Get("Proxy-Authorization"))
		far, err := net.Dial("tcp", target.String())
		if !assert.NoError(t, err) {
			return
		}
		defer far.Close()
		near, _, err := http.NewResponseController(w).Hijack()
		if !assert.NoError(t, err) {
			return
		}
		defer near.Close()
		_, _ = io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(near, far) }()
		_, _ = io.Copy(far, near)
	}
}
