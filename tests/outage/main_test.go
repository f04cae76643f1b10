// Package outage_test aims one fault at one promise at a time. Tests that break
// the shared ensemble run in turn, and mend it when they end.
package outage_test

import (
	"os"
	"testing"
	"time"

	h "example.com/zklock/tests/harness"
)

// long is a lease that no test outlasts, however slow the machine.
const long = 10 * time.Minute

var cluster h.Cluster

func TestMain(m *testing.M) {
	os.Exit(h.Main(h.EnsembleSpec{Servers: 3, Partitionable: true}, func(shared h.Cluster) error {
		cluster = shared
		return h.Run(m)
	}))
}

// freeze stops a server until the returned function is called, or the test ends.
func freeze(t *testing.T, c h.Cluster, server int) (thaw func()) {
	return breakServer(t, c.Servers()[server].Freeze, c.Servers()[server].Thaw)
}

// kill ends a server until the returned function is called, or the test ends.
func kill(t *testing.T, c h.Cluster, server int) (restart func()) {
	return breakServer(t, c.Servers()[server].Kill, c.Servers()[server].Start)
}

func breakServer(t *testing.T, harm, repair func() error) (mend func()) {
	t.Helper()
	h.Must(t, harm())
	mended := false
	mend = func() {
		if !mended {
			mended = true
			h.Must(t, repair())
		}
	}
	t.Cleanup(mend)
	return mend
}

// take acquires a lock as the contract says to: with a key, repeating on 503.
func take(t *testing.T, r *h.Replica, name string, ttl time.Duration) h.Answer {
	t.Helper()
	return r.Settle(t, h.Acquire(name, h.Claim{TTL: ttl, Key: h.NewKey()})).Want(t, 200)
}

// cycle takes, renews, inspects and releases a lock, and allows no 503.
func cycle(t *testing.T, r *h.Replica, name string) {
	t.Helper()
	grant := r.OK(t, h.Acquire(name, h.Claim{TTL: 30 * time.Second}))
	r.OK(t, grant.Renewal())
	r.OK(t, h.Inspect(name))
	r.OK(t, grant.Release())
}
