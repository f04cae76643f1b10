package ensemble

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSnapshotsAreForcedBeforeZooKeeper394(t *testing.T) {
	for jar, want := range map[string]string{
		"zookeeper.jar":        "true",
		"zookeeper-3.8.6.jar":  "true",
		"zookeeper-3.9.3.jar":  "true",
		"zookeeper-3.9.4.jar":  "",
		"zookeeper-3.9.10.jar": "",
		"zookeeper-3.10.0.jar": "",
	} {
		install := Install{ClassPath: []string{"/lib/netty-4.1.0.jar", "/lib/" + jar}}
		settings := Config{Install: install, Servers: 3, Ports: make([]Ports, 3)}.settings(0)
		require.Equal(t, want, settings["forceSnapshotSync"], jar)
	}
}
