//go:build unix

// Package dev_test runs `zklock dev` as a newcomer would.
package dev_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

// cluster has only the binary: zklock dev runs its own servers.
var cluster harness.Cluster

func TestMain(m *testing.M) { harness.MainWithOwnServers(m, &cluster) }

// user is someone with a state directory of their own.
type user struct {
	t     *testing.T
	state string
	env   []string
}

func newUser(t *testing.T) *user {
	return &user{t: t, state: filepath.Join(t.TempDir(), "zoë's state")}
}

func (u *user) dataDir() string { return filepath.Join(u.state, "zklock", "dev") }

// dev is one run of `zklock dev`.
type dev struct {
	*harness.Process
	t *testing.T
}

// launch starts `zklock dev` in its own process group, as a shell does.
func (u *user) launch(args ...string) *dev {
	u.t.Helper()
	cmd := exec.Command(cluster.Local(u.t).Binary(), append([]string{"dev"}, args...)...)
	cmd.Env = append(harness.Environment("XDG_STATE_HOME="+u.state, "ZKLOCK_LISTEN=127.0.0.1:0"), u.env...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return &dev{harness.Start(u.t, cmd), u.t}
}

// start returns once `zklock dev` has printed its whole greeting.
func (u *user) start(args ...string) *dev {
	u.t.Helper()
	d := u.launch(args...)
	d.AwaitOutput(d.t, "Ctrl-C stops")
	return d
}

// refused runs `zklock dev`, expects it to fail and returns what it printed.
func (u *user) refused(args ...string) string {
	u.t.Helper()
	d := u.launch(args...)
	require.Positive(u.t, d.ExitStatus(d.t))
	return d.Output(d.t)
}

// signal signals the whole process group, as a terminal does.
func (d *dev) signal(sig syscall.Signal) {
	d.t.Helper()
	require.NoError(d.t, syscall.Kill(-d.Pid, sig))
}

// jvms returns the process ids of the ZooKeeper servers, as printed.
func (d *dev) jvms() []int {
	var pids []int
	for _, match := range regexp.MustCompile(`\(pid (\d+)\)`).FindAllStringSubmatch(d.Output(d.t), -1) {
		pid, err := strconv.Atoi(match[1])
		require.NoError(d.t, err)
		require.Positive(d.t, pid)
		pids = append(pids, pid)
	}
	return pids
}

// paste runs the printed curl lines in a shell and returns their output.
func (d *dev) paste() string {
	d.t.Helper()
	lines := regexp.MustCompile(`(?m)^  .*curl .*$`).FindAllString(d.Output(d.t), -1)
	require.Len(d.t, lines, 3)
	shell := exec.CommandContext(d.t.Context(), "sh", "-ec", strings.Join(lines, "\n"))
	shell.Env = append(os.Environ(), "no_proxy=127.0.0.1")
	out, err := shell.CombinedOutput()
	require.NoError(d.t, err, "%s", out)
	return string(out)
}

// process is a row of ps.
type process struct {
	pid, parent int
	state       string
}

// processes lists what is alive. Zombies are not, and a container may never reap them.
func processes(t *testing.T) []process {
	t.Helper()
	out, err := exec.Command("ps", "-A", "-o", "pid=", "-o", "ppid=", "-o", "stat=").Output()
	require.NoError(t, err)
	var alive []process
	for line := range strings.Lines(string(out)) {
		var p process
		_, err := fmt.Sscan(line, &p.pid, &p.parent, &p.state)
		require.NoError(t, err)
		if p.state[0] != 'Z' {
			alive = append(alive, p)
		}
	}
	return alive
}

func (d *dev) children() []int {
	var pids []int
	for _, p := range processes(d.t) {
		if p.parent == d.Pid {
			pids = append(pids, p.pid)
		}
	}
	return pids
}

func anyAlive(t *testing.T, pids []int) bool {
	return slices.ContainsFunc(processes(t), func(p process) bool { return slices.Contains(pids, p.pid) })
}

func await(t *testing.T, what string, holds func() bool) {
	t.Helper()
	harness.Eventually(t, func() error {
		if !holds() {
			return fmt.Errorf("still waiting for %s", what)
		}
		return nil
	})
}
