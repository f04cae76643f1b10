//go:build unix

package dev_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// tryPrintedLines checks that the printed lines acquire, renew and release
// account-42, and returns the token.
func tryPrintedLines(t *testing.T, d *dev) int64 {
	t.Helper()
	out := d.paste()
	acquired, rest, _ := strings.Cut(out, "\n")
	var token int64
	_, err := fmt.Sscanf(acquired, "token: %d", &token)
	require.NoError(t, err, out)

	renewed, released := strings.CutSuffix(rest, "status: 204\n")
	require.True(t, released, out)
	var lease struct {
		Name  string `json:"name"`
		Token int64  `json:"token"`
	}
	require.NoError(t, json.Unmarshal([]byte(renewed), &lease), out)
	require.Equal(t, "account-42", lease.Name, out)
	require.Equal(t, token, lease.Token, out)
	return token
}

func TestPrintedLinesWorkAndTokensRiseAcrossRestarts(t *testing.T) {
	for _, servers := range []int{1, 3} {
		t.Run(fmt.Sprint(servers, " servers"), func(t *testing.T) {
			u := newUser(t)
			var last int64
			for _, stop := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL, syscall.SIGTERM} {
				d := u.start("--servers", fmt.Sprint(servers))
				require.Len(t, d.jvms(), servers)
				// Twice, so that a run that began afresh would fall behind.
				for range 2 {
					token := tryPrintedLines(t, d)
					require.Greater(t, token, last)
					last = token
				}
				d.signal(stop)
				d.ExitStatus(t)
			}
			require.DirExists(t, u.dataDir())
		})
	}
}

func TestAnOrderlyStopEndsEveryJVMFirst(t *testing.T) {
	for _, sig := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		t.Run(sig.String(), func(t *testing.T) {
			d := newUser(t).start("--servers", "1")
			children := d.children()
			require.Contains(t, children, d.jvms()[0])
			group, err := syscall.Getpgid(d.jvms()[0])
			require.NoError(t, err)
			require.NotEqual(t, d.Pid, group, "Ctrl-C would reach the JVM")

			d.signal(sig)
			require.Zero(t, d.ExitStatus(t))
			require.False(t, anyAlive(t, children))
		})
	}
}

func TestNoJVMSurvivesSIGKILLEvenIfFrozen(t *testing.T) {
	d := newUser(t).start()
	jvms, children := d.jvms(), d.children()
	require.Len(t, jvms, 3)
	require.Subset(t, children, jvms)
	require.NoError(t, syscall.Kill(jvms[0], syscall.SIGSTOP))
	await(t, "the JVM to freeze", func() bool {
		return slices.ContainsFunc(processes(t), func(p process) bool { return p.pid == jvms[0] && p.state[0] == 'T' })
	})

	require.NoError(t, d.Kill())
	await(t, "every child to end", func() bool { return !anyAlive(t, children) })
}

func TestCtrlCDuringTheStartIsNotAnError(t *testing.T) {
	u := newUser(t)
	u.fakeJava("exec sleep 600")
	d := u.launch("--servers", "1")
	var children []int
	await(t, "a JVM and its guardian", func() bool {
		children = d.children()
		return len(children) == 2
	})
	d.signal(syscall.SIGINT)
	require.Zero(t, d.ExitStatus(t))
	require.False(t, anyAlive(t, children))
}

func TestAServerThatEndsLaterIsReported(t *testing.T) {
	d := newUser(t).start("--servers", "1")
	require.NoError(t, syscall.Kill(d.jvms()[0], syscall.SIGKILL))
	d.AwaitOutput(t, "ZooKeeper server 1 ended")
	d.AwaitOutput(t, "Restart `zklock dev`")
}
