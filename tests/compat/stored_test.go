package compat_test

import (
	"testing"

	"example.com/zklock/tests/harness"
)

// keepPlaces makes a kept place outlast a slow change of builds.
const keepPlaces = "--zk-session-timeout=60s"

func TestAReleasesNodesOpenWhole(t *testing.T) {
	t.Parallel()
	for _, release := range []harness.Commit{harness.Format1Release, harness.LatestRelease} {
		t.Run(release.String(), func(t *testing.T) {
			t.Parallel()
			root := harness.NewRoot()
			s := newStock(release)
			keys := s.makeKeys(t)
			spec := harness.ReplicaSpec{Root: root, Flags: []string{"--keys", keys, keepPlaces}}
			old := ready(t, cluster.Of(t, release).Launch(t, spec))
			s.store(t, old)
			old.Stop(t)
			s.wantWhole(t, upgraded(t, root, "--keys", keys))
		})
	}
}

// This test is serial so that starting JVMs does not starve the others.
func TestAReleasesDataDirectoryOpensWhole(t *testing.T) {
	for release, servers := range map[harness.Commit]string{harness.Format1Release: "1", harness.LatestRelease: "3"} {
		t.Run(release.String(), func(t *testing.T) {
			dir := t.TempDir()
			s := newStock(release)
			flags := []string{"--servers", servers, keepPlaces}
			old := startDev(t, cluster.Of(t, release), dir, flags)
			s.store(t, old)
			old.Stop(t)
			current := startDev(t, cluster, dir, flags)
			s.wantWhole(t, current)
			current.Stop(t)
		})
	}
}

// startDev runs the "zklock dev" of a cluster's build until it is stopped or the test ends.
func startDev(t *testing.T, build harness.Cluster, dataDir string, flags []string) *harness.Replica {
	t.Helper()
	dev, err := build.Local(t).StartDev(dataDir, flags...)
	harness.Must(t, err)
	t.Cleanup(func() {
		if err := dev.Close(); err != nil {
			t.Error(err)
		}
		if t.Failed() {
			t.Log(dev.Report())
		}
	})
	return ready(t, dev)
}
