//go:build unix

package manual_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/moby/patternmatcher"
	"github.com/moby/patternmatcher/ignorefile"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"example.com/zklock/internal/ensemble"
	"example.com/zklock/tests/harness"
)

// These tests run what they can of docs/containers.md with no engine. tests/stack runs it all.

// composeVariables returns a service's environment, with the defaults of the file's ${NAME:-default}.
func composeVariables(t *testing.T, service string) map[string]string {
	text := regexp.MustCompile(`\$\{\w+:-([^}]*)\}`).ReplaceAllString(harness.Source(t, "docker-compose.yml"), "$1")
	var file struct {
		Services map[string]struct{ Environment map[string]string }
	}
	require.NoError(t, yaml.Unmarshal([]byte(text), &file))
	require.Contains(t, file.Services, service)
	return file.Services[service].Environment
}

func withVariables(shell harness.Shell, variables map[string]string) harness.Shell {
	for name, value := range variables {
		shell = shell.With(name + "=" + value)
	}
	return shell
}

// inDockerfile returns the group of a pattern that matches one line, from its start to its end.
func inDockerfile(t *testing.T, pattern string) string {
	found := captures("(?m)^"+pattern+"$", harness.Source(t, "Dockerfile"))
	require.Len(t, found, 1, pattern)
	return found[0]
}

// dockerfileCommand is for a line that ends in a JSON array of words.
func dockerfileCommand(t *testing.T, start string) string {
	var words []string
	require.NoError(t, json.Unmarshal([]byte(inDockerfile(t, start+` (\[.*)`)), &words))
	return strings.Join(words, " ")
}

func TestTheStacksServersHaveTheRecommendedSettings(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	server := withVariables(harness.NewShell(dir, "ZOO_CONF_DIR="+dir, "ZOO_DATA_DIR="+dir), composeVariables(t, "zk2"))
	entrypoint := harness.InCheckout(t, "docker/local/zookeeper/entrypoint.sh")

	settings := assignments(strings.Fields(server.Run(t, `"$1" cat zoo.cfg`, entrypoint)))
	require.Subset(t, settings, recommendedSettings(t))
	require.Equal(t, "zk2:2888:3888;2181", settings["server.2"])
	require.Equal(t, "2\n", server.Run(t, "cat myid"))
}

func TestTheStacksReplicaGetsHealthyOnAnEmptyZooKeeper(t *testing.T) {
	t.Parallel()
	r := newReader(t)
	variables := assignments(strings.Fields(inDockerfile(t, "ENV (.*)")))
	delete(variables, "PATH")
	maps.Copy(variables, composeVariables(t, "zklock1"))
	// A replica ignores a variable that it does not know.
	require.Subset(t, captures(`\$(ZKLOCK_\w+)`, r.Run(t, "zklock help serve")), keys(variables))

	port, err := ensemble.FreePort()
	require.NoError(t, err)
	variables["ZKLOCK_LISTEN"] = fmt.Sprint("127.0.0.1:", port)
	variables["ZKLOCK_ZK"] = harness.Addrs(cluster)[0]
	variables["ZKLOCK_ZK_ROOT"] = harness.NewRoot()
	start := dockerfileCommand(t, "ENTRYPOINT") + " " + dockerfileCommand(t, "CMD")
	printed := withVariables(r.Shell, variables).Run(t, `
		unset ZKLOCK_URL
		$1 &
		trap 'kill $!; wait' EXIT
		for attempt in $(seq 300); do $2 && break; sleep 0.2; done
		zklock run --url "http://$ZKLOCK_LISTEN" x -- echo held`, start, dockerfileCommand(t, "HEALTHCHECK .* CMD"))
	require.Regexp(t, ` is ready\nheld\n$`, printed)
}

func TestTheImagesContextHasAllThatItsBuildNeeds(t *testing.T) {
	t.Parallel()
	patterns, err := ignorefile.ReadAll(strings.NewReader(harness.Source(t, ".dockerignore")))
	require.NoError(t, err)
	ignored, err := patternmatcher.New(patterns)
	require.NoError(t, err)
	context := t.TempDir()
	for _, name := range files(t) {
		isIgnored, err := ignored.MatchesOrParentMatches(name)
		require.NoError(t, err)
		if isIgnored {
			continue
		}
		copied := filepath.Join(context, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(copied), 0o700))
		require.NoError(t, os.WriteFile(copied, []byte(harness.Source(t, name)), 0o600))
	}
	// With -n, Go finds every package and embedded file, and compiles nothing.
	build := strings.NewReplacer("go build", "go build -n", "-o /", "-o ").Replace(inDockerfile(t, "RUN (.*)"))
	harness.NewShell(context, "GOWORK=").Run(t, build)
}
