package zookeeper_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/zklock/internal/ensemble"
	"example.com/zklock/tests/harness"
)

func unsafeGauge(server string) string {
	return fmt.Sprintf("zklock_zookeeper_server_unsafe{server=%q}", server)
}

func restart(t *testing.T, zk *ensemble.Ensemble) {
	for _, server := range zk.Servers() {
		require.NoError(t, server.Start())
	}
	require.NoError(t, zk.WaitReady(harness.Context(t)))
}

func TestStandaloneServers(t *testing.T) {
	t.Parallel()
	first, second := harness.StartServers(t, ensemble.Config{Servers: 1}), harness.StartServers(t, ensemble.Config{Servers: 1})
	both := append(first.Addrs(), second.Addrs()...)
	operator := shell(t, "ZKLOCK_ZK="+first.Addrs()[0])

	t.Run("two are refused, and get no tree", func(t *testing.T) {
		awaitRefusal(t, launch(t, both), "standalone", "name only that one")
		require.Contains(t, fails(t, operator, "zklock init --zk "+strings.Join(both, ",")), "standalone")
	})

	t.Run("one needs a tree, and no other flag", func(t *testing.T) {
		r := launch(t, first.Addrs(), "--init=false", "--zk-snapshot-sync=false")
		awaitRefusal(t, r, "zklock init")
		awaitGauge(t, r, "zklock_zookeeper_refused", 1)

		require.Contains(t, operator.Run(t, "zklock init"), "zklock recover")
		grant := r.OK(t, harness.Take("x"))
		awaitGauge(t, r, "zklock_zookeeper_refused", 0)
		require.Contains(t, operator.Run(t, "zklock init"), "Nothing was changed")
		r.OK(t, grant.Release())

		awaitRefusal(t, launch(t, first.Addrs(), "--init=false", "--zk-root", "/zklokc"), "--zk-root")
	})

	t.Run("one may have two names", func(t *testing.T) {
		names := append(first.Addrs(), tap(t, first.Addrs()...).Addrs()...)
		r := launch(t, names, "--zk-root", harness.NewRoot())
		r.OK(t, r.OK(t, harness.Take("x")).Release())
	})

	t.Run("a copy is refused, whether it is down or up", func(t *testing.T) {
		operator.Run(t, "zklock init")
		first.Stop()
		second.Stop()
		store := func(zk *ensemble.Ensemble) string { return filepath.Join(zk.Servers()[0].DataDir(), "version-2") }
		require.NoError(t, os.RemoveAll(store(second)))
		require.NoError(t, os.CopyFS(store(second), os.DirFS(store(first))))
		restart(t, first)
		early := launch(t, both)
		awaitRefusal(t, early, "standalone")
		restart(t, second)
		awaitRefusal(t, launch(t, both), "standalone")
		awaitRefusal(t, early, "standalone")
	})
}

// startSmall starts an ensemble that has one member, which is far cheaper than three.
func startSmall(t *testing.T) *ensemble.Ensemble {
	ports, err := ensemble.FreePorts(1)
	require.NoError(t, err)
	return harness.StartServers(t, ensemble.Config{Servers: 1, Ports: ports, Settings: map[string]string{
		"standaloneEnabled": "false",
		"server.1":          fmt.Sprintf("127.0.0.1:%d:%d", ports[0].Quorum, ports[0].Election),
	}})
}

func TestEnsembles(t *testing.T) {
	t.Parallel()
	ours, theirs := startSmall(t), startSmall(t)
	both := append(ours.Addrs(), theirs.Addrs()...)

	t.Run("one before 3.9.4 needs the statement", func(t *testing.T) {
		install, err := ensemble.Find("")
		require.NoError(t, err)
		r := launch(t, ours.Addrs(), "--zk-snapshot-sync=false", "--zk-root", harness.NewRoot())
		if install.NeedsSnapshotSync() {
			awaitRefusal(t, r, "ZooKeeper 3.", "forceSnapshotSync=true", "--zk-snapshot-sync")
		} else {
			r.OK(t, harness.Take("x"))
		}
	})

	t.Run("two are refused, with one tree or two", func(t *testing.T) {
		for _, zk := range []*ensemble.Ensemble{ours, theirs} {
			shell(t).Run(t, "zklock init --zk "+zk.Addrs()[0])
			awaitRefusal(t, launch(t, both), "different ZooKeeper ensembles", "only one")
		}
	})

	t.Run("a stranger that comes up later is never used", func(t *testing.T) {
		shell(t).Run(t, "zklock init --zk $1; zklock init --zk $2", both...)
		theirs.Stop()
		r := launch(t, both, "--request-timeout", "2s")
		held := r.Settle(t, harness.Acquire("held", harness.Claim{TTL: harness.Long, Key: harness.NewKey()})).Want(t, http.StatusOK)
		restart(t, theirs)
		awaitGauge(t, r, unsafeGauge(both[1]), 1)
		awaitLog(t, r, "take it out of --zk")
		require.Zero(t, r.Gauge(t, unsafeGauge(both[0])))
		r.OK(t, harness.Get("/readyz"))
		for range 10 {
			r.OK(t, held.Renewal())
		}

		ours.Stop()
		r.Send(t, harness.Take("held")).Want(t, http.StatusServiceUnavailable)
		restart(t, ours)
		r.Settle(t, harness.Take("held")).Want(t, http.StatusConflict)
	})
}
