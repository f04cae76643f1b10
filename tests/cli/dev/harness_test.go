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
	"time"

	"github.com/stretchr/testify/require"
)

const patience = 90 * time.Second

var binary string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "zklock-dev-test")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	binary = filepath.Join(dir, "zklock")
	if out, err := exec.Command("go", "build", "-race", "-o", binary, "example.com/zklock").CombinedOutput(); err != nil {
		panic(fmt.Sprintf("build zklock: %v\n%s", err, out))
	}
	m.Run()
}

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
	t       *testing.T
	cmd     *exec.Cmd
	outPath string
	done    chan struct{}
}

// launch starts `zklock dev` in its own process group, as a shell does.
func (u *user) launch(args ...string) *dev {
	u.t.Helper()
	out, err := os.Create(filepath.Join(u.t.TempDir(), "output"))
	require.NoError(u.t, err)
	defer out.Close()

	cmd := exec.Command(binary, append([]string{"dev"}, args...)...)
	inherited := slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "ZKLOCK_") })
	cmd.Env = slices.Concat(inherited, []string{"XDG_STATE_HOME=" + u.state, "ZKLOCK_LISTEN=127.0.0.1:0"}, u.env)
	cmd.Stdout, cmd.Stderr = out, out
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	require.NoError(u.t, cmd.Start())

	d := &dev{t: u.t, cmd: cmd, outPath: out.Name(), done: make(chan struct{})}
	go func() {
		_ = cmd.Wait()
		close(d.done)
	}()
	u.t.Cleanup(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		stuck := time.AfterFunc(patience, func() { _ = cmd.Process.Kill() })
		defer stuck.Stop()
		<-d.done
		if u.t.Failed() {
			u.t.Logf("zklock dev %q printed:\n%s", args, d.output())
		}
	})
	return d
}

// start returns once `zklock dev` has printed its whole greeting.
func (u *user) start(args ...string) *dev {
	u.t.Helper()
	d := u.launch(args...)
	d.awaitOutput("Ctrl-C stops")
	return d
}

// refused runs `zklock dev`, expects it to fail and returns what it printed.
func (u *user) refused(args ...string) string {
	u.t.Helper()
	d := u.launch(args...)
	require.Positive(u.t, d.exitCode())
	return d.output()
}

func (d *dev) output() string {
	text, err := os.ReadFile(d.outPath)
	require.NoError(d.t, err)
	return string(text)
}

func (d *dev) awaitOutput(text string) {
	d.t.Helper()
	await(d.t, "the output "+strconv.Quote(text), func() bool {
		select {
		case <-d.done:
			require.Contains(d.t, d.output(), text, "zklock dev ended")
		default:
		}
		return strings.Contains(d.output(), text)
	})
}

// signal signals the whole process group, as a terminal does.
func (d *dev) signal(sig syscall.Signal) {
	d.t.Helper()
	require.NoError(d.t, syscall.Kill(-d.cmd.Process.Pid, sig))
}

func (d *dev) exitCode() int {
	d.t.Helper()
	select {
	case <-d.done:
	case <-time.After(patience):
		d.t.Fatal("zklock dev did not end")
	}
	return d.cmd.ProcessState.ExitCode()
}

// jvms returns the process ids of the ZooKeeper servers, as printed.
func (d *dev) jvms() []int {
	var pids []int
	for _, match := range regexp.MustCompile(`\(pid (\d+)\)`).FindAllStringSubmatch(d.output(), -1) {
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
	lines := regexp.MustCompile(`(?m)^  .*curl .*$`).FindAllString(d.output(), -1)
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
		if p.parent == d.cmd.Process.Pid {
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
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(50 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "gave up waiting for %s", what)
	}
}
