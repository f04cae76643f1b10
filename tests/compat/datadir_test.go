package compat_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

// startDev runs "zklock dev" with one server until it is stopped or the test ends.
func startDev(t *testing.T, released bool, dataDir string) *harness.Replica {
	t.Helper()
	// Command lines that were written for the released build may have --no-reuse.
	dev, err := local.StartDev(released, dataDir, "--servers", "1", "--no-reuse")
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

// This test is serial so that starting JVMs does not starve the others.
func TestAReleasedDataDirectoryOpensWithItsLeases(t *testing.T) {
	dataDir := t.TempDir()
	released := startDev(t, true, dataDir)
	grants, shown := map[string]harness.Answer{}, map[string]harness.Answer{}
	for name, claim := range kinds() {
		grants[name] = released.OK(t, harness.Acquire(name, claim))
		shown[name] = released.OK(t, harness.Inspect(name))
	}
	stop(t, released)

	current := startDev(t, false, dataDir)
	require.Len(t, current.ListAll(t, "", 0), len(grants))
	for name, grant := range grants {
		wantSameView(t, shown[name], current.OK(t, harness.Inspect(name)))
		current.Send(t, acquire(name)).WantProblem(t, http.StatusConflict, "held")
		require.Equal(t, grant.Lease.Token, current.OK(t, grant.Renewal()).Lease.Token)
		if grant.Request.Header.Get("Idempotency-Key") != "" {
			require.Equal(t, grant.Lease.Token, current.OK(t, grant.Request).Lease.Token)
		}
		current.OK(t, grant.Release())
		require.Greater(t, current.OK(t, acquire(name)).Lease.Token, grant.Lease.Token)
	}
	stop(t, current)
}
