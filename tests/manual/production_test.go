//go:build unix

package manual_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/zklock/internal/ensemble"
	"example.com/zklock/tests/harness"
)

const productionGuide = "docs/production.md"

// assignments reads words such as tickTime=200.
func assignments(words []string) map[string]string {
	values := map[string]string{}
	for _, word := range words {
		key, value, _ := strings.Cut(word, "=")
		values[key] = value
	}
	return values
}

// recommendedSettings are those of the guide's zoo.cfg that name no place.
func recommendedSettings(t *testing.T) map[string]string {
	settings := assignments(strings.Fields(harness.Examples(t, productionGuide, "ini")[0]))
	maps.DeleteFunc(settings, func(key, _ string) bool {
		return key == "dataDir" || key == "clientPort" || strings.HasPrefix(key, "server.")
	})
	return settings
}

func TestTheGuidesZooKeeperHasTheExplainedSettings(t *testing.T) {
	t.Parallel()
	explained := keys(table(t, "docs/configuration.md", "ZooKeeper's settings"))
	require.Equal(t, assignments(explained), recommendedSettings(t))
}

// systemStandIns replace the commands that would change this machine. Their systemctl
// runs the unit's command with the unit's variables, until the script ends.
const systemStandIns = `
useradd() { :; }
systemctl() {
	unit=$PWD/etc/systemd/system/$3.service
	(
		set -a
		. "$(sed -n 's/^EnvironmentFile=//p' "$unit")"
		exec $(sed -n 's/^ExecStart=//p' "$unit")
	) &
	trap "kill $!; wait" EXIT
}
mkdir -p etc/systemd/system
`

// The release's zkServer.sh is not among the jars that tests fetch, so the suite's server takes its place.
func TestTheProductionGuideLeadsToALock(t *testing.T) {
	t.Parallel()
	r := newReader(t)
	port, err := ensemble.FreePort()
	require.NoError(t, err)
	addr := fmt.Sprint("127.0.0.1:", port)
	ours := strings.NewReplacer(
		"zk1:2181,zk2:2181,zk3:2181", harness.Addrs(cluster)[0],
		"DNS:lock1", "IP:127.0.0.1",
		"lock1:8080", addr,
		"lock2:8080", addr,
		":8080", addr,
		"-o zklock ", "",
		"/etc/", r.Dir+"/etc/",
		"/usr/local/bin/", "",
	)
	unit := ours.Replace(harness.Source(t, "deploy/zklock.service"))
	require.NoError(t, os.WriteFile(filepath.Join(r.Dir, "zklock.service"), []byte(unit), 0o600))
	steps := slices.DeleteFunc(harness.Examples(t, productionGuide, "sh"), func(step string) bool {
		return strings.Contains(step, "zkServer.sh")
	})

	operator := r.With("ZKLOCK_ZK_ROOT="+harness.NewRoot(), "ZKLOCK_DRAIN=0")
	printed := operator.Run(t, systemStandIns+ours.Replace(strings.Join(steps, "")))
	require.Regexp(t, `(?s)^Made the tree.*\nit works\n$`, printed)
}

func TestTheGuideScrapesTheJobThatTheAlertsExpect(t *testing.T) {
	t.Parallel()
	jobs := captures(`job="(\w+)"`, harness.Source(t, "deploy/alerts.yml"))
	require.NotEmpty(t, jobs)
	require.Equal(t, jobs, captures(`job_name: (\w+)`, harness.Examples(t, productionGuide, "yaml")[0]))
}
