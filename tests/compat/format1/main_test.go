// Package format1_test checks what a replica does on a ZooKeeper session that it did
// not open. A holder of storage format 1 has a session to itself, with the password in
// its node, and any replica attaches to that session to renew it.
package format1_test

import (
	"net/http"
	"os"
	"testing"

	"example.com/zklock/tests/harness"
)

var cluster harness.Cluster

func TestMain(m *testing.M) {
	os.Exit(harness.Main(harness.EnsembleSpec{Servers: 1}, func(shared harness.Cluster) error {
		cluster = shared
		return harness.Run(m)
	}))
}

// leftByFormat1 returns a grant of the lock "x" by a replica of format 1, which has since died.
func leftByFormat1(t *testing.T, on harness.Cluster, root string, claim harness.Claim) harness.Answer {
	t.Helper()
	old := on.Of(t, harness.Format1Release).Replica(t, root)
	grant := old.Unchecked().Send(t, harness.Acquire("x", claim)).Want(t, http.StatusOK)
	harness.Must(t, old.Kill())
	return grant
}
