//go:build unix

package manual_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/zklock/internal/ensemble"
	"example.com/zklock/tests/harness"
)

// TestEveryExampleHasATest fails when a page gets a kind of block that nothing runs.
func TestEveryExampleHasATest(t *testing.T) {
	t.Parallel()
	testedBy := map[string][]string{
		"this file":               {"README.md sh", "docs/api.md sh", "docs/cron.md crontab", "docs/fencing.md sql", "docs/upgrading.md sh", "docs/run-once.md python", "docs/run-once.md go"},
		"tests/clients/go":        {"README.md go", "docs/client.md go"},
		"tests/clients/generated": {"docs/sdks.md sh"}, // and tests/clients/generated/go
		"tests/clients/packages": {
			"README.md python", "clients/python/README.md sh", "clients/python/README.md python", "clients/python/README.md py",
			"README.md ts", "clients/typescript/README.md sh", "clients/typescript/README.md ts", "clients/typescript/README.md js",
			"docs/partitions.md sh",
		},
		"tests/clients/java": {
			"clients/java/README.md sh", "clients/java/README.md xml", "clients/java/README.md java", "README.md java",
			"clients/java/shedlock/README.md xml", "clients/java/shedlock/README.md java",
			"clients/java/spring-integration/README.md xml", "clients/java/spring-integration/README.md java",
			"docs/from-curator.md java",
		},
		"production_test.go": {"docs/production.md ini", "docs/production.md sh", "docs/production.md yaml"},
		"tests/stack":        {"docs/containers.md sh"},
		"tests/zookeeper":    {"docs/recovery.md sh"},
	}
	var tested, found []string
	for _, kinds := range testedBy {
		tested = append(tested, kinds...)
	}
	for _, page := range files(t, "*.md") {
		for _, match := range regexp.MustCompile("```(\\w+)").FindAllStringSubmatch(harness.Source(t, page), -1) {
			// All console blocks are followed, and the other two kinds are not programs.
			if !slices.Contains([]string{"console", "mermaid", "text"}, match[1]) {
				found = append(found, page+" "+match[1])
			}
		}
	}
	slices.Sort(found)
	require.ElementsMatch(t, tested, slices.Compact(found))
}

func TestTheReadmesFirstLock(t *testing.T) {
	t.Parallel()
	r := newReader(t)
	// The first block is "make run", with which the tutorial starts, and "make test".
	script := strings.Join(harness.Examples(t, "README.md", "sh")[1:], "")
	require.Regexp(t, `^\{"name":"account-42",.*\}\s*deploying with token \d+\n$`, r.Run(t, r.readdress(script)))
	require.Contains(t, r.Run(t, "zklock status account-42"), "is free")
}

func TestTheLoopThatKeepsAPlace(t *testing.T) {
	t.Parallel()
	r := newReader(t)
	r.Run(t, "zklock acquire --ttl 7s nightly") // This outlasts the loop's first request.
	require.Contains(t, r.Run(t, r.readdress(harness.Examples(t, "docs/api.md", "sh")[0])), `{"name":"nightly","token":`)
}

func TestTheCrontabLineRunsTheJobOnce(t *testing.T) {
	t.Parallel()
	r := newReader(t)
	command := strings.SplitN(harness.Examples(t, "docs/cron.md", "crontab")[0], " ", 6)[5]
	require.Equal(t, "the report\n", r.Run(t, "exec 2>&1\n"+command+command))
}

func TestTheFencingStatementsAreTheTutorials(t *testing.T) {
	t.Parallel()
	for line := range strings.Lines(harness.Examples(t, "docs/fencing.md", "sql")[0]) {
		require.Contains(t, harness.Source(t, "examples/tutorial/charge.py"), `"`+strings.TrimSuffix(line, ";\n")+`"`)
	}
}

func TestTheSchedulersLinesAreThoseOfTheExamples(t *testing.T) {
	t.Parallel()
	var source string
	for _, file := range []string{"python/celery_beat.py", "python/with_apscheduler.py", "gocron/main.go"} {
		source += harness.Source(t, "examples/"+file)
	}
	for _, example := range slices.Concat(harness.Examples(t, "docs/run-once.md", "python"), harness.Examples(t, "docs/run-once.md", "go")) {
		require.Contains(t, strings.Join(strings.Fields(source), " "), strings.Join(strings.Fields(example), " "))
	}
}

func TestOneServersHoldersAreListed(t *testing.T) {
	t.Parallel()
	root := harness.NewRoot()
	cluster.Replica(t, root).OK(t, harness.Acquire("weekly", harness.Claim{TTL: time.Hour}))
	port, err := ensemble.FreePort()
	require.NoError(t, err)
	ours := strings.NewReplacer("zk1:2181", harness.Addrs(cluster)[0], "127.0.0.1:9001", fmt.Sprint("127.0.0.1:", port))
	operator := newReader(t).With("ZKLOCK_ZK_ROOT="+root, "ZKLOCK_DRAIN=0")
	script := "trap 'kill $!' EXIT\n" + ours.Replace(harness.Examples(t, "docs/upgrading.md", "sh")[0])
	require.Contains(t, operator.Run(t, script), "\nweekly ")
}
