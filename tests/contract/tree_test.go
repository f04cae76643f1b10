package contract_test

import (
	"encoding/json"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	h "example.com/zklock/tests/harness"
)

func TestAReleaseLeavesNoZnode(t *testing.T) {
	name, root := begin(t), h.NewRoot()+"/nested/deeply"
	r, tree := cluster.Replica(t, root), cluster.Tree(t)
	grant := r.OK(t, h.Acquire(name, h.Claim{TTL: long}))
	require.Equal(t, grant.Lease.Token, tree.Holders(t, root)[0].Created, "the token is the node's zxid")
	r.OK(t, grant.Release())
	tree.WantEmpty(t, root)

	// An expired holder leaves its container behind.
	successor := r.Outwait(t, r.OK(t, h.Acquire(name, h.Claim{TTL: time.Second})))
	require.Equal(t, successor.Lease.Token, tree.Holders(t, root)[0].Created)
	r.OK(t, successor.Release())
	tree.WantEmpty(t, root)
}

func TestThePasswordAndTheKeyAreNeverShown(t *testing.T) {
	name, root, key := begin(t), h.NewRoot(), h.NewKey()
	r := cluster.Launch(t, h.ReplicaSpec{Root: root, Flags: []string{"--log-level", "debug"}})
	h.Must(t, r.WaitReady(h.Context(t)))
	grant := r.OK(t, h.Acquire(name, h.Claim{TTL: long, Key: key}))
	var stored struct{ Password string }
	require.NoError(t, json.Unmarshal(cluster.Tree(t).Holders(t, root)[0].Data, &stored))
	require.NotEmpty(t, stored.Password)

	shown := string(grant.Body) + string(r.Send(t, h.Acquire(name, h.Claim{})).Want(t, http.StatusConflict).Body)
	for _, request := range []h.Request{grant.Request, grant.Renewal(), h.Inspect(name), h.List("", 0, ""), grant.Release()} {
		shown += string(r.OK(t, request).Body)
	}
	log, err := r.Log()
	require.NoError(t, err)
	require.Contains(t, log, name)
	require.NotContains(t, shown+log, stored.Password)
	require.NotContains(t, shown+log, key)
}

func TestAnUnknownFormatStopsTheReplica(t *testing.T) {
	begin(t)
	for data, message := range map[string]string{`{"format":99}`: "storage format 99", "kafka": "another --zk-root"} {
		root := h.NewRoot()
		h.Must(t, cluster.Tree(t).Create(root, []byte(data)))
		r := cluster.Launch(t, h.ReplicaSpec{Root: root})
		status, err := r.Wait(h.Context(t))
		require.NoError(t, err)
		require.Equal(t, 1, status)
		log, err := r.Log()
		require.NoError(t, err)
		require.Contains(t, log, message)
	}
}
