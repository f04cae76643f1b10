//go:build unix

package cli_test

import (
	"fmt"
	"net/http"
	"os"
	"os/user"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

// The outage begins at the worst moment, as a renewal is sent.
func TestByDefaultAJobRidesOutFifteenSecondsWithoutItsReplica(t *testing.T) {
	t.Parallel()
	var downSince atomic.Pointer[time.Time]
	var renewals atomic.Int32
	proxy := startProxy(t, func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		if r.Method == http.MethodPost {
			downSince.CompareAndSwap(nil, new(time.Now()))
			if time.Since(*downSince.Load()) < 15*time.Second {
				panic(http.ErrAbortHandler)
			}
			renewals.Add(1)
		}
		forward.ServeHTTP(w, r)
	})
	p := run(t, `echo $ZKLOCK_TOKEN >token; until [ -e finish ]; do sleep 0.2; done`, "--url", proxy)
	p.number("token")
	require.EqualValues(t, 30, replica.OK(t, harness.Inspect(lockName(t))).State.Holders[0].TTLSeconds)
	harness.Eventually(t, func() error {
		if renewals.Load() < 2 && p.Output(t) == "" {
			return fmt.Errorf("%d renewals since the outage", renewals.Load())
		}
		return nil
	})
	require.NoError(t, os.WriteFile(p.Dir+"/finish", nil, 0o600))
	p.wantExit(0)
	require.Empty(t, p.Output(t))
}

func TestByDefaultAJobThatLosesItsLeaseHasTimeToSaveItsState(t *testing.T) {
	t.Parallel()
	proxy := startProxy(t, func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		if r.Method == http.MethodPost {
			panic(http.ErrAbortHandler)
		}
		forward.ServeHTTP(w, r)
	})
	p := run(t, `trap 'sleep 9; echo 1 >saved; exit' TERM; sleep 120 & wait`, "--url", proxy)
	p.wantExit(76)
	require.NotEmpty(t, p.file("saved"), p.Output(t))
}

func TestAcquireSaysWhenTheLeaseEndsAndNamesTheUser(t *testing.T) {
	t.Parallel()
	p := start(t, "acquire", "--ttl", "1h", "--reason", "mine until Friday", lockName(t))
	p.wantExit(0)
	holder := replica.OK(t, harness.Inspect(lockName(t))).State.Holders[0]
	end := holder.ExpiresAt.Format(":05") // The rest depends on the time zone.
	require.Regexp(t, `^\d+\nzklock: the lease ends in 1h0m0s, at \d{4}-\d\d-\d\d \d\d:\d\d`+end+`.*--ttl.*\n$`, p.Output(t))

	me, err := user.Current()
	require.NoError(t, err)
	host, err := os.Hostname()
	require.NoError(t, err)
	require.Equal(t, me.Username+"@"+host, holder.Owner)

	status := start(t, "status", lockName(t))
	status.wantExit(0)
	require.Regexp(t, `ENDS.*\nholder .* \d\d:\d\d`+end+` \S+ \(in (1h0m0s|59m\d+s)\)`, status.Output(t))
}

func TestAWaitThatTheReplicaRefusesGivesThatCause(t *testing.T) {
	t.Parallel()
	full := cluster.Launch(t, harness.ReplicaSpec{Root: harness.NewRoot(), Flags: []string{"--max-waiters", "1"}})
	require.NoError(t, full.WaitReady(harness.Context(t)))
	held := full.OK(t, harness.Acquire(lockName(t), harness.Claim{TTL: 10 * time.Minute, Owner: "eve"}))
	waiter := full.Begin(t, harness.Acquire(lockName(t), harness.Claim{Wait: 10 * time.Minute}))
	full.AwaitWaiters(t, lockName(t), 1)

	p := run(t, `true`, "--wait", "3s", "--url", "http://"+full.Addr())
	p.wantExit(75)
	require.Regexp(t, `held by eve.*could not queue.*--max-waiters`, p.Output(t))
	require.NotContains(t, p.Output(t), "longer --wait")
	full.OK(t, held.Release())
	waiter().Want(t, http.StatusOK)
}

func TestAWaitWithoutATerminalSaysOnceWhoIsAhead(t *testing.T) {
	t.Parallel()
	held := replica.OK(t, harness.Acquire(lockName(t), harness.Claim{TTL: 10 * time.Minute, Owner: "eve\x1b[2J"}))
	quiet := run(t, `true`, "--wait", "5m", "--skip-if-busy")
	awaitWaiter(t)
	p := run(t, `echo granted`, "--wait", "5m")
	p.AwaitOutput(t, fmt.Sprintf(`zklock: waiting for eve\x1b[2J (token %d); `, held.Lease.Token))
	replica.AwaitWaiters(t, lockName(t), 2)
	replica.OK(t, held.Release())
	p.wantExit(0)
	require.True(t, strings.HasSuffix(p.Output(t), " in the queue\ngranted\n"), p.Output(t))
	require.Equal(t, 2, strings.Count(p.Output(t), "\n"), p.Output(t))
	quiet.wantExit(0)
	require.Empty(t, quiet.Output(t), "cron would send mail")
}

func TestAWaitAtAFreeLockSaysWhoseTurnItIs(t *testing.T) {
	t.Parallel()
	other := lockName(t) + "-2"
	held := replica.OK(t, harness.Acquire(other, harness.Claim{TTL: 10 * time.Minute}))
	first := replica.Begin(t, harness.Acquire(other, harness.Claim{Wait: 10 * time.Minute, Also: []string{lockName(t)}, Owner: "eve"}))
	awaitWaiter(t)
	p := run(t, `true`, "--wait", "5m")
	p.AwaitOutput(t, "zklock: waiting behind eve; 2 in the queue\n")
	replica.OK(t, held.Release())
	replica.OK(t, first().Want(t, http.StatusOK).Release())
	p.wantExit(0)
}
