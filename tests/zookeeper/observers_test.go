package zookeeper_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/zklock/internal/ensemble"
	"example.com/zklock/tests/harness"
)

const voters = 3

// observed is an ensemble of three voters and two observers.
type observed struct {
	leader       *ensemble.Server
	master       *ensemble.Server // a follower, and the observer master of behindMaster
	observer     *ensemble.Server // learns from the leader
	behindMaster *ensemble.Server
}

func startObserved(t *testing.T) observed {
	ports, err := ensemble.FreePorts(voters + 2)
	require.NoError(t, err)
	// Real servers would share one observerMasterPort. These share one address, so
	// each has its own port, and the observer calls whichever is open.
	masterPorts := make([]int, voters)
	for i := range masterPorts {
		masterPorts[i], err = ensemble.FreePort()
		require.NoError(t, err)
	}
	masters, err := harness.NewSwitchboard(masterPorts)
	require.NoError(t, err)
	t.Cleanup(masters.Close)

	settings := map[string]string{"syncLimit": "50"}
	for i := voters; i < len(ports); i++ {
		settings[fmt.Sprint("server.", i+1)] = fmt.Sprintf("127.0.0.1:%d:%d:observer", ports[i].Quorum, ports[i].Election)
	}
	zk := harness.StartServers(t, ensemble.Config{Servers: len(ports), Ports: ports, Settings: settings, ServerSettings: func(i int) map[string]string {
		switch {
		case i < voters:
			return map[string]string{"observerMasterPort": fmt.Sprint(masterPorts[i])}
		case i == voters:
			return map[string]string{"peerType": "observer"}
		}
		return map[string]string{"peerType": "observer", "observerMasterPort": fmt.Sprint(masters.Port())}
	}})

	servers := zk.Servers()
	o := observed{observer: servers[voters], behindMaster: servers[voters+1]}
	for i, server := range servers {
		status, err := server.Status(harness.Context(t))
		require.NoError(t, err)
		require.Equal(t, i >= voters, status.Mode == "observer")
		if status.Leads() {
			o.leader = server
		} else if i < voters && harness.ServerFigure(t, server.Addr(), "mntr", "zk_synced_observers") == 1 {
			o.master = server
		}
	}
	require.NotNil(t, o.master, "no follower has an observer")
	return o
}

func TestObservers(t *testing.T) {
	o := startObserved(t)
	t.Run("serve every route", func(t *testing.T) {
		for _, pair := range [][2]*ensemble.Server{{o.observer, o.behindMaster}, {o.behindMaster, o.observer}} {
			root := harness.NewRoot()
			everythingWorks(t, replicas.Replica(t, root, pair[0].Addr()), replicas.Replica(t, root, pair[1].Addr()))
		}
	})
	t.Run("a delayed waiter leaves no orphan", o.delayAWaiter)
	t.Run("a paused leader is not given up", o.pauseTheLeader)
}

// The leader refuses a request from a server that a session has left, but it
// cannot tell an observer from its master. A create that arrives after the
// session has moved between those two is therefore accepted.
func (o observed) delayAWaiter(t *testing.T) {
	root, first, second := harness.NewRoot(), tap(t, o.behindMaster.Addr()), tap(t, o.master.Addr())
	second.RefuseNew()
	direct := replicas.Replica(t, root, o.leader.Addr())
	// The session must outlive the test, or its end would remove an orphan.
	moving := replicas.Launch(t, harness.ReplicaSpec{
		ZooKeeper: slices.Concat(first.Addrs(), second.Addrs()), Root: root, Flags: []string{"--zk-session-timeout", "5m"},
	})
	harness.Must(t, moving.WaitReady(harness.Context(t)))
	grant := direct.OK(t, harness.Take("x"))

	// With a waiter ahead, the queue exists, and the delayed request only adds a node to it.
	ahead := direct.Begin(t, waitFor("x"))
	direct.AwaitWaiters(t, "x", 1)
	trap := first.HoldRequest(harness.Does(harness.OpCreate, "/q/"))
	delayed := moving.Begin(t, waitFor("x"))
	harness.Must(t, trap.Wait(harness.Context(t)))
	first.RefuseNew()
	second.AcceptNew()
	direct.AwaitWaiters(t, "x", 2)

	harness.Must(t, trap.Deliver(harness.Context(t)))
	require.Equal(t, 2, direct.OK(t, harness.Inspect("x")).State.WaiterCount)
	direct.OK(t, grant.Release())
	direct.OK(t, ahead().Want(t, http.StatusOK).Release())
	direct.OK(t, delayed().Want(t, http.StatusOK).Release())
	require.Zero(t, direct.WantFree(t, "x").WaiterCount)
	direct.OK(t, harness.Take("x"))
}

// Observers keep answering probes while their leader is paused, though they can
// commit nothing. A replica gives any server up after 2 s, so a round in which
// the machine was that slow shows nothing, and is repeated.
func (o observed) pauseTheLeader(t *testing.T) {
	harness.Eventually(t, func() error {
		observers := tap(t, o.observer.Addr(), o.behindMaster.Addr())
		observers.RefuseNew()
		r := replicas.Replica(t, harness.NewRoot(), append(observers.Addrs(), o.leader.Addr())...)
		observers.AcceptNew()

		paused := time.Now()
		require.NoError(t, o.leader.Freeze())
		await := r.Begin(t, harness.Inspect("x"))
		time.Sleep(time.Second)
		require.NoError(t, o.leader.Thaw())
		answer := await()
		log, err := r.Log()
		require.NoError(t, err)
		if took := time.Since(paused); took > 1700*time.Millisecond {
			return fmt.Errorf("a pause of 1 s took %v", took)
		}

		answer.Want(t, http.StatusOK)
		for line := range strings.Lines(log) {
			require.False(t, strings.Contains(line, "server failed") && strings.Contains(line, o.leader.Addr()), line)
		}
		return nil
	})
}
