//go:build linux

package zookeeper_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/zklock/internal/ensemble"
	"example.com/zklock/tests/harness"
)

// site is a deployment that loses its data, and whose operator follows docs/recovery.md.
type site struct {
	t       *testing.T
	zk      *ensemble.Ensemble
	logDirs []string // each server's dataLogDir, if they have one
	backups string
	highest int64  // of the tokens so far
	above   string // what the last recovery said to keep
}

func newSite(t *testing.T, servers int, separateLogs bool) *site {
	s := &site{t: t, backups: t.TempDir()}
	config := ensemble.Config{Servers: servers}
	if separateLogs {
		for range servers {
			s.logDirs = append(s.logDirs, t.TempDir())
		}
		config.ServerSettings = func(i int) map[string]string { return map[string]string{"dataLogDir": s.logDirs[i]} }
	}
	s.zk = harness.StartServers(t, config)
	return s
}

func (s *site) replica(flags ...string) *harness.Replica {
	return launch(s.t, s.zk.Addrs(), append(flags, "--init=false")...)
}

// stores are the version-2 directories of a server.
func (s *site) stores(server int) []string {
	dirs := []string{filepath.Join(s.zk.Servers()[server].DataDir(), "version-2")}
	if s.logDirs != nil {
		dirs = append(dirs, filepath.Join(s.logDirs[server], "version-2"))
	}
	return dirs
}

// offline stops every server, makes the changes to each, and starts them again.
func (s *site) offline(changes ...func(server int)) {
	s.zk.Stop()
	for i := range s.zk.Servers() {
		for _, change := range changes {
			change(i)
		}
	}
	for _, server := range s.zk.Servers() {
		require.NoError(s.t, server.Start())
	}
	require.NoError(s.t, s.zk.WaitReady(harness.Context(s.t)))
}

func (s *site) backUp(server int) {
	for i, dir := range s.stores(server) {
		require.NoError(s.t, os.CopyFS(filepath.Join(s.backups, fmt.Sprint(server, "-", i)), os.DirFS(dir)))
	}
}

func (s *site) wipe(server int) {
	for _, dir := range s.stores(server) {
		require.NoError(s.t, os.RemoveAll(dir))
	}
}

func (s *site) restore(server int) {
	s.wipe(server)
	for i, dir := range s.stores(server) {
		require.NoError(s.t, os.CopyFS(dir, os.DirFS(filepath.Join(s.backups, fmt.Sprint(server, "-", i)))))
	}
}

func (s *site) recoverCommand(server int) string {
	command := strings.TrimSpace(harness.Examples(s.t, "docs/recovery.md", "sh")[0])
	command = strings.Replace(command, "/var/lib/zookeeper", s.zk.Servers()[server].DataDir(), 1)
	if s.logDirs != nil {
		command += " --data-log-dir " + s.logDirs[server]
	}
	return command
}

// recoverWith does the earlier servers again if the hour has turned meanwhile.
func (s *site) recoverWith(flags string) func(server int) {
	return func(server int) {
		printed := shell(s.t).Run(s.t, s.recoverCommand(server)+" "+flags)
		above := regexp.MustCompile(`--above \d+`).FindString(printed)
		if server > 0 && above != s.above {
			for earlier := range server {
				shell(s.t).Run(s.t, s.recoverCommand(earlier)+" "+flags)
			}
		}
		s.above = above
	}
}

func (s *site) init() string {
	command := harness.Examples(s.t, "docs/recovery.md", "sh")[1]
	return shell(s.t).Run(s.t, strings.Replace(command, "zk1:2181,zk2:2181,zk3:2181", strings.Join(s.zk.Addrs(), ","), 1))
}

func (s *site) wantHigherTokens(replicas ...*harness.Replica) {
	s.t.Helper()
	for _, r := range replicas {
		for range 20 {
			grant := r.Settle(s.t, harness.Take("x")).Want(s.t, http.StatusOK)
			require.Greater(s.t, grant.Lease.Token, s.highest)
			require.Less(s.t, grant.Lease.Token, int64(1)<<53)
			s.highest = grant.Lease.Token
			r.Settle(s.t, grant.Release()).Want(s.t, http.StatusNoContent, http.StatusGone)
		}
	}
}

// eachSite runs a story on an ensemble and on a standalone server. They take turns
// to have a dataLogDir.
func eachSite(t *testing.T, ensembleHasLogDir bool, story func(*testing.T, *site)) {
	t.Parallel()
	t.Run("ensemble", func(t *testing.T) { story(t, newSite(t, 3, ensembleHasLogDir)) })
	t.Run("standalone", func(t *testing.T) { story(t, newSite(t, 1, !ensembleHasLogDir)) })
}

func TestTokensRiseAfterAWipe(t *testing.T) {
	eachSite(t, true, func(t *testing.T, s *site) {
		require.Contains(t, fails(t, shell(t), s.recoverCommand(0)), "stop it first", "the server has written nothing yet")
		running := launch(t, s.zk.Addrs(), "--init")
		s.wantHigherTokens(running)

		s.offline(s.wipe)
		restarted := s.replica()
		awaitRefusal(t, restarted, "zklock init", "zklock recover")
		awaitRefusal(t, running, "zklock recover --above")
		_, err := replicas.Tree(t, s.zk.Addrs()...).Locks(root)
		require.ErrorContains(t, err, "does not exist", "--init made the tree again")

		s.offline(s.recoverWith(""))
		awaitRefusal(t, running, "zklock init")
		require.Contains(t, s.init(), "Tokens start afresh")
		s.wantHigherTokens(restarted, running)

		t.Log("a second loss, with directories that no server has run on")
		s.offline(s.wipe, s.recoverWith(s.above))
		require.Contains(t, s.init(), "Tokens start afresh")
		s.wantHigherTokens(restarted, running)
	})
}

func TestTokensRiseAfterARestore(t *testing.T) {
	eachSite(t, false, func(t *testing.T, s *site) {
		s.init()
		running := s.replica()
		kept := running.Settle(t, harness.Acquire("kept", harness.Claim{TTL: harness.Long, Key: harness.NewKey()})).Want(t, http.StatusOK)
		s.offline(s.backUp)
		for range 10 { // A standalone server has no elections to leave its backup behind.
			s.wantHigherTokens(running)
		}

		s.offline(s.restore)
		awaitRefusal(t, running, "wiped or restored", "zklock recover --above")
		awaitRefusal(t, s.replica("--min-token", fmt.Sprint(s.highest)), "wiped or restored")

		s.offline(s.recoverWith(""))
		require.Contains(t, s.init(), "Nothing was changed")
		restarted := s.replica()
		s.wantHigherTokens(restarted, running)
		restarted.WantHeld(t, kept.Lease)
	})
}
