//go:build clients && unix

package java_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

// node is one JVM of the Spring Boot application.
type node struct {
	cmd     *exec.Cmd
	logPath string
}

func startNode(t *testing.T, shell harness.Shell) *node {
	t.Helper()
	log, err := os.Create(filepath.Join(t.TempDir(), "node.log"))
	require.NoError(t, err)
	defer func() { _ = log.Close() }() // The child has its own copy.

	cmd := exec.Command("sh", "-c", "exec "+java+` com.example.shop.Shop "$@"`, "sh",
		"--report.cron=* * * * * *", "--spring.task.scheduling.pool.size=2", "--spring.main.banner-mode=off")
	cmd.Dir = shell.Dir
	cmd.Env = shell.Env
	cmd.Stdout = log
	cmd.Stderr = log
	// The application ends with its input, and so with this process, however that ends.
	_, err = cmd.StdinPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())

	n := &node{cmd: cmd, logPath: log.Name()}
	t.Cleanup(func() {
		n.kill()
		if t.Failed() {
			t.Logf("JVM %d printed:\n%s", cmd.Process.Pid, n.log(t))
		}
	})
	return n
}

// kill ends the JVM without warning, if it still runs.
func (n *node) kill() {
	_ = n.cmd.Process.Kill()
	_ = n.cmd.Wait()
}

func (n *node) log(t *testing.T) string {
	t.Helper()
	log, err := os.ReadFile(n.logPath)
	require.NoError(t, err)
	return string(log)
}

func (n *node) count(t *testing.T, text string) int {
	t.Helper()
	return strings.Count(n.log(t), text)
}

// await returns once the JVM has printed a text this many times.
func (n *node) await(t *testing.T, text string, times int) {
	t.Helper()
	harness.Eventually(t, func() error {
		if got := n.count(t, text); got < times {
			return fmt.Errorf("JVM %d printed %q %d times, not %d", n.cmd.Process.Pid, text, got, times)
		}
		return nil
	})
}

// awaitNewAttempt returns once the JVM has printed the result of an attempt that began after this call.
func (n *node) awaitNewAttempt(t *testing.T, result string) {
	t.Helper()
	n.await(t, result, n.count(t, result)+2)
}

// run is a line such as "reporting with token 7", and the JVM that printed it.
type run struct {
	node  *node
	token int64
}

// runsOf returns every run of an activity, such as "reporting", on any of the JVMs.
func runsOf(t *testing.T, nodes []*node, activity string) (runs []run) {
	t.Helper()
	line := regexp.MustCompile(activity + ` with token (\d+)\n`)
	for _, n := range nodes {
		for _, match := range line.FindAllStringSubmatch(n.log(t), -1) {
			token, err := strconv.ParseInt(match[1], 10, 64)
			require.NoError(t, err)
			runs = append(runs, run{node: n, token: token})
		}
	}
	return runs
}

// awaitRun returns a run whose token is higher than an earlier one.
func awaitRun(t *testing.T, nodes []*node, activity string, earlier int64) (next run) {
	t.Helper()
	harness.Eventually(t, func() error {
		for _, next = range runsOf(t, nodes, activity) {
			if next.token > earlier {
				return nil
			}
		}
		return fmt.Errorf("no JVM is %s with a token above %d", activity, earlier)
	})
	return next
}
