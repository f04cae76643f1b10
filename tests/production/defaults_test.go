package production_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

func TestOnlyAnAdminsKeyCoversEveryNameUnasked(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "keys")
	for _, role := range []string{"read", "lock"} {
		stdout, stderr, status := zklock(t, "keygen", "intern", "--role", role, "--append", file)
		require.Equal(t, 64, status)
		require.Contains(t, stderr, "--prefix '*'")
		require.Empty(t, stdout)
		require.NoFileExists(t, file)
	}
	keygen(t, file, "ops", "--role", "admin")
	keygen(t, file, "ci", "--prefix", "*")
	lines, err := os.ReadFile(file)
	require.NoError(t, err)
	require.Regexp(t, `^ops admin \* sha256:\w+\nci lock \* sha256:\w+\n$`, string(lines))
}

func TestAQuietReplicaStillAuditsGrantsAndExpiries(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "keys")
	ann := keygen(t, file, "ann", "--prefix", "a/")
	replica := start(t, harness.NewRoot(), "--keys", file, "--log-level", "error")
	// ZooKeeper may end any one lease first, on a busy machine.
	harness.Eventually(t, func() error {
		replica.Settle(t, ann.on(harness.Acquire("a/1", harness.Claim{TTL: time.Second, Wait: time.Minute, Owner: "job-1", Key: harness.NewKey()}))).Want(t, http.StatusOK)
		return contains(logOf(t, replica), `"event":"expiry"`)
	})
	require.Regexp(t, `"event":"grant","name":"a/1".*"message":"audit"`, logOf(t, replica))
	require.Regexp(t, `"event":"expiry","name":"a/1".*"owner":"job-1","holder_principal":"ann".*"message":"audit"`, logOf(t, replica))
}

func TestAWaitEndsWhenItsKeyLosesTheRight(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "keys")
	ops := keygen(t, file, "ops", "--role", "admin")
	key := func(principal string) apiKey { return keygen(t, file, principal, "--prefix", "*") }
	deleted, narrowed, demoted, renamed, spared := key("deleted"), key("narrowed"), key("demoted"), key("renamed"), key("spared")
	replica := start(t, harness.NewRoot(), "--keys", file)
	held := replica.OK(t, ops.on(harness.Take("a")))
	free := replica.OK(t, ops.on(harness.Inspect("b"))).State.Version

	put := harness.Acquire("a", harness.Claim{TTL: harness.Long, Wait: harness.Long})
	watch := harness.Watch("b", free, harness.Long)
	begin := func(k apiKey, r harness.Request) func() harness.Answer { return replica.Begin(t, k.on(r)) }
	unauthorized := []func() harness.Answer{begin(deleted, put), begin(deleted, watch)}
	forbidden := []func() harness.Answer{
		begin(narrowed, harness.Acquire("a", harness.Claim{TTL: harness.Long, Wait: harness.Long, Also: []string{"c"}})),
		begin(narrowed, watch), begin(demoted, put), begin(renamed, put),
	}
	granted, watched := begin(spared, put), begin(demoted, watch)
	awaitMetrics(t, replica, "zklock_waiters 8")

	before, err := os.ReadFile(file)
	require.NoError(t, err)
	edit := strings.NewReplacer("deleted", "# deleted", "narrowed lock *", "narrowed lock a", "demoted lock", "demoted read", "renamed", "other")
	write(t, file, edit.Replace(string(before)))
	for _, await := range unauthorized {
		require.Contains(t, await().WantProblem(t, http.StatusUnauthorized, "unauthorized").Header.Get("WWW-Authenticate"), "Bearer")
	}
	for _, await := range forbidden {
		await().WantProblem(t, http.StatusForbidden, "forbidden")
	}

	replica.OK(t, ops.on(held.Release()))
	replica.OK(t, spared.on(granted().Want(t, http.StatusOK).Release()))
	require.Empty(t, replica.OK(t, ops.on(harness.List("", 0, ""))).Page.Locks, "no grant or waiter stays behind")
	replica.OK(t, ops.on(harness.Take("b")))
	watched().Want(t, http.StatusOK)
}
