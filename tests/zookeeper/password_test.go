package zookeeper_test

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/zklock/internal/ensemble"
	"example.com/zklock/tests/harness"
)

func TestPasswords(t *testing.T) {
	t.Parallel()
	servers := harness.StartServers(t, ensemble.Config{Servers: 1, Settings: map[string]string{
		"enforce.auth.enabled": "true", "enforce.auth.schemes": "digest",
	}}).Addrs()

	t.Run("a server that demands one is named as the cause", func(t *testing.T) {
		awaitRefusal(t, launch(t, servers), "enforce.auth.enabled", "--zk-auth-file", "SASL is not supported")
	})

	// These are the steps in docs/configuration.md.
	t.Run("a change loses no lease and fails no request", func(t *testing.T) {
		const before, after = "zklock:before\n", "zklock:after\n"
		auth := filepath.Join(t.TempDir(), "auth")
		replica := func() *harness.Replica {
			r := launch(t, servers, "--zk-auth-file", auth)
			harness.Must(t, r.WaitReady(harness.Context(t)))
			return r
		}
		write(t, auth, before)
		fleet := []*harness.Replica{replica(), replica()}

		// Nothing renews the idle leases, so their nodes stay as they were made.
		var busy, idle []harness.Answer
		work := func() {
			for _, r := range fleet {
				claim := harness.Claim{TTL: harness.Long}
				busy = append(busy, r.OK(t, harness.Acquire(fmt.Sprint("busy-", len(busy)), claim)))
				idle = append(idle, r.OK(t, harness.Acquire(fmt.Sprint("idle-", len(idle)), claim)))
				for _, lease := range busy {
					r.OK(t, lease.Renewal())
				}
			}
		}
		work()
		for _, passwords := range []string{before + after, after} {
			write(t, auth, passwords)
			for i, old := range fleet {
				fleet[i] = replica()
				require.NoError(t, old.Close())
				work()
			}
			shell(t).Run(t, "zklock protect --zk $1 --zk-auth-file $2", strings.Join(servers, ","), auth)
			work()
		}

		waiter := fleet[1].Begin(t, waitFor(idle[0].Lease.Name))
		fleet[0].AwaitWaiters(t, idle[0].Lease.Name, 1)
		for _, lease := range append(busy, idle...) {
			fleet[0].OK(t, lease.Release())
		}
		waiter().Want(t, http.StatusOK)
		awaitRefusal(t, launch(t, servers, "--zk-auth-file", write(t, auth, before)), "--zk-auth-file")
	})
}
