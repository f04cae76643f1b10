//go:build unix

package dev_test

import (
	"net"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// fakeJava makes the user's Java a shell script.
func (u *user) fakeJava(script string) {
	home := u.t.TempDir()
	require.NoError(u.t, os.Mkdir(filepath.Join(home, "bin"), 0o700))
	require.NoError(u.t, os.WriteFile(filepath.Join(home, "bin", "java"), []byte("#!/bin/sh\n"+script+"\n"), 0o700))
	u.env = append(u.env, "JAVA_HOME="+home)
}

func requireMentions(t *testing.T, output string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		require.Contains(t, output, part)
	}
}

func TestMissingJava(t *testing.T) {
	u, empty := newUser(t), t.TempDir()
	u.env = []string{"JAVA_HOME=", "PATH=" + empty, "HOMEBREW_PREFIX=" + empty}
	requireMentions(t, u.refused(), "needs Java", "apt-get install default-jre-headless", "brew install openjdk")

	u.env = []string{"JAVA_HOME=" + empty}
	requireMentions(t, u.refused(), "no Java in", empty, "JAVA_HOME")
}

func TestMissingZooKeeper(t *testing.T) {
	u, fromEnv, fromFlag := newUser(t), t.TempDir(), t.TempDir()
	u.env = []string{"ZOOKEEPER_HOME=" + fromEnv}
	requireMentions(t, u.refused(), "no ZooKeeper in", fromEnv, "ZOOKEEPER_HOME", "binary release")
	requireMentions(t, u.refused("--zookeeper-home", fromFlag), "no ZooKeeper in", fromFlag, "--zookeeper-home")
}

func TestBusyPortIsFoundBeforeZooKeeperStarts(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer taken.Close()
	u, addr := newUser(t), taken.Addr().String()
	requireMentions(t, u.refused("--listen", addr), addr, "--listen")
	require.NoDirExists(t, u.dataDir())
}

func TestAJVMThatDiesAtTheStartShowsItsLog(t *testing.T) {
	u := newUser(t)
	u.env = []string{"JAVA_TOOL_OPTIONS=-XX:+NoSuchOption"}
	requireMentions(t, u.refused(), "Unrecognized VM option 'NoSuchOption'", "zookeeper.log", "JAVA_HOME", "--data-dir")
}

func TestDataDirectoryBelongsToOneRunAndOneSize(t *testing.T) {
	u, dir := newUser(t), t.TempDir()
	first := u.start("--servers", "1", "--data-dir", dir)
	requireMentions(t, u.refused("--servers", "1", "--data-dir", dir), dir, "in use", "--data-dir")
	tryPrintedLines(t, first)

	first.signal(syscall.SIGTERM)
	require.Zero(t, first.ExitStatus(t))
	requireMentions(t, u.refused("--data-dir", dir), dir, "pass --servers 1")
}

func TestDataDirectoryThatIsAFile(t *testing.T) {
	file := filepath.Join(t.TempDir(), "notes")
	require.NoError(t, os.WriteFile(file, nil, 0o600))
	requireMentions(t, newUser(t).refused("--data-dir", file), file, "--data-dir")
}

func TestAnEvenNumberOfServersIsAUsageError(t *testing.T) {
	d := newUser(t).launch("--servers", "2")
	require.Equal(t, 64, d.ExitStatus(t))
	require.Contains(t, d.Output(t), "1, 3 or 5")
}
