package production_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

type apiKey string

func (k apiKey) on(r harness.Request) harness.Request {
	return r.With("Authorization", "Bearer "+string(k))
}

func keygen(t *testing.T, file string, args ...string) apiKey {
	t.Helper()
	stdout, stderr, status := zklock(t, append([]string{"keygen", "--append", file}, args...)...)
	require.Zero(t, status, stderr)
	return apiKey(strings.TrimSpace(stdout))
}

func TestPrincipalsOwnTheirLeases(t *testing.T) {
	t.Parallel()
	file, root := filepath.Join(t.TempDir(), "keys"), harness.NewRoot()
	ann, annToo := keygen(t, file, "ann", "--prefix", "*"), keygen(t, file, "ann", "--prefix", "*")
	bob, ops := keygen(t, file, "bob", "--prefix", "b/", "--prefix", "d/"), keygen(t, file, "ops", "--role", "admin")
	replica := start(t, root, "--keys", file)

	request := harness.Acquire("b/1", harness.Claim{TTL: harness.Long, Owner: "job-1", Key: harness.NewKey()})
	request = request.With("X-Request-Id", "first").With("X-Forwarded-For", "192.0.2.7")
	grant := replica.OK(t, ann.on(request))
	require.True(t, replica.OK(t, annToo.on(request)).Lease.Replayed)
	replica.Send(t, bob.on(request)).WantProblem(t, http.StatusConflict, "held")
	replica.OK(t, annToo.on(grant.Renewal()))
	for _, r := range []harness.Request{bob.on(grant.Renewal()), bob.on(grant.Release()), ops.on(grant.Renewal())} {
		replica.Send(t, r).WantProblem(t, http.StatusForbidden, "forbidden")
	}
	replica.OK(t, ops.on(grant.Release()).With("X-Request-Id", "force"))
	own := replica.OK(t, ops.on(harness.Take("b/1")))
	replica.OK(t, ops.on(own.Release()))

	type line struct {
		Event, Name, Owner, Principal, Remote string
		Token                                 int64
		Replayed, Forced                      bool
		Holder                                string `json:"holder_principal"`
		RequestID                             string `json:"request_id"`
		ForwardedFor                          string `json:"forwarded_for"`
	}
	var audit []line
	harness.Eventually(t, func() error { // a line may be written after its answer
		if count := strings.Count(logOf(t, replica), `"message":"audit"}`+"\n"); count < 5 {
			return fmt.Errorf("the log has %d audit lines", count)
		}
		return nil
	})
	for text := range strings.Lines(logOf(t, replica)) {
		if strings.Contains(text, `"message":"audit"`) {
			var l line
			require.NoError(t, json.Unmarshal([]byte(text), &l))
			l.Remote, _, _ = strings.Cut(l.Remote, ":")
			audit = append(audit, l)
		}
	}
	require.Len(t, audit, 5)
	want := line{Event: "grant", Name: "b/1", Owner: "job-1", Principal: "ann", Remote: "127.0.0.1", Token: grant.Lease.Token, RequestID: "first", ForwardedFor: "192.0.2.7"}
	require.Equal(t, want, audit[0])
	want.Replayed = true
	require.Equal(t, want, audit[1])
	want.Event, want.Principal, want.Holder, want.Forced, want.Replayed, want.RequestID, want.ForwardedFor = "release", "ops", "ann", true, false, "force", ""
	require.Equal(t, want, audit[2])
	require.False(t, audit[4].Forced)

	t.Run("a list is filtered before it is paged", func(t *testing.T) {
		for _, name := range []string{"a/1", "b/2", "c/1", "d/1", "e/1"} {
			replica.OK(t, ann.on(harness.Take(name)))
		}
		first := replica.OK(t, bob.on(harness.List("", 1, ""))).Page
		second := replica.OK(t, bob.on(harness.List("", 1, first.NextCursor))).Page
		require.Equal(t, []string{"b/2", "d/1", ""}, []string{first.Locks[0].Name, second.Locks[0].Name, second.NextCursor})
		require.Empty(t, replica.OK(t, bob.on(harness.List("a/", 0, ""))).Page.Locks)
	})
	t.Run("a refused renewal extends nothing", func(t *testing.T) {
		short := replica.OK(t, ann.on(harness.Acquire("b/short", harness.Claim{TTL: 2 * time.Second})))
		awaitStatus(t, replica, bob.on(short.Renewal()), http.StatusGone)
	})
	t.Run("a replica without keys may do anything", func(t *testing.T) {
		open, grant := start(t, root), replica.OK(t, ann.on(harness.Take("f")))
		open.OK(t, grant.Renewal())
		open.OK(t, grant.Release())
		replica.Send(t, ann.on(open.OK(t, harness.Take("f")).Renewal())).WantProblem(t, http.StatusForbidden, "forbidden")
	})
}

func TestKeysReloadAndABadFileChangesNothing(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "keys")
	old := keygen(t, file, "ann", "--prefix", "a")
	replica := start(t, harness.NewRoot(), "--keys", file, "--log-level", "debug")
	grant := replica.OK(t, old.on(harness.Take("a")))
	line, shown, _ := zklock(t, "keygen", "ann", "--prefix", "a")
	fresh := apiKey(regexp.MustCompile(`zkl_\w+`).FindString(shown))
	require.NotContains(t, line, fresh)

	for _, bad := range []struct{ text, complaint string }{
		{"", "no key in the file"},
		{line + line[:20], "line 2: "},
		{"\n\nann lock * " + string(fresh), "line 3: "},
	} {
		write(t, file, bad.text)
		require.NoError(t, replica.ReplicaNode.(interface{ Signal(os.Signal) error }).Signal(syscall.SIGHUP))
		awaitLog(t, replica, bad.complaint)
		replica.OK(t, old.on(grant.Renewal()))
		replica.Send(t, fresh.on(grant.Renewal())).WantProblem(t, http.StatusUnauthorized, "unauthorized")
		replica.Send(t, grant.Renewal()).WantProblem(t, http.StatusUnauthorized, "unauthorized")
	}
	awaitMetrics(t, replica, "zklock_keys_stale 1")

	write(t, file, line) // with no signal
	awaitStatus(t, replica, old.on(grant.Renewal()), http.StatusUnauthorized)
	replica.OK(t, fresh.on(grant.Renewal()))
	awaitMetrics(t, replica, "zklock_keys_stale 0", "zklock_keys 1")
	require.NotContains(t, logOf(t, replica), "zkl_")
}

func TestUnsafeOrBrokenSettingsStopTheStart(t *testing.T) {
	t.Parallel()
	empty := filepath.Join(t.TempDir(), "empty")
	write(t, empty, "# nothing yet\n")
	for _, tc := range []struct {
		flags  []string
		status int
		says   string
	}{
		{[]string{"--listen", "0.0.0.0:0"}, 64, "--allow-anonymous"},
		{[]string{"--listen", ":0"}, 64, "--keys FILE"},
		{[]string{"--keys", empty, "--allow-anonymous"}, 64, "contradict"},
		{[]string{"--keys", empty}, 1, "no key in the file"},
		{[]string{"--tls-cert", empty}, 64, "go together"},
		{[]string{"--tls-cert", empty, "--tls-key", empty}, 1, "PEM"},
		{[]string{"--tls-cert", empty, "--tls-key=-----BEGIN secret"}, 64, "not its contents"},
		{[]string{"--tls-client-ca", empty}, 64, "needs HTTPS"},
		{[]string{"--allowed-hosts", "https://locks.test"}, 64, "no scheme"},
		{[]string{"--max-connections", "10", "--max-waiters", "10"}, 64, "--max-waiters"},
		{[]string{"--pprof-listen", ":0"}, 1, "not on loopback"},
	} {
		_, stderr, status := zklock(t, append([]string{"serve", "--zk", harness.Addrs(cluster)[0], "--listen", "127.0.0.1:0"}, tc.flags...)...)
		require.Equal(t, tc.status, status, "%v: %s", tc.flags, stderr)
		require.Contains(t, stderr, tc.says)
		require.NotContains(t, stderr, "secret")
	}
}
