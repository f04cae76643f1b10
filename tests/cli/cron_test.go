//go:build unix

package cli_test

import (
	"net/http"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

func TestTheCrontabLineRunsAJobOnceOnFiveHosts(t *testing.T) {
	t.Parallel()
	runs := filepath.Join(t.TempDir(), "runs")
	// night starts the line on five hosts, and returns their exit statuses.
	night := func(job string) (statuses []int) {
		var hosts []*process
		for range 5 {
			hosts = append(hosts, run(t, `echo >>"`+runs+`"; `+job, "--keep", "20h", "--skip-if-busy", "--timeout", "2h"))
		}
		for _, host := range hosts {
			statuses = append(statuses, host.ExitStatus(t))
			require.Empty(t, host.Output(t), "cron would send mail")
		}
		return statuses
	}
	count := func() int {
		lines, err := os.ReadFile(runs)
		require.NoError(t, err)
		return len(lines)
	}

	require.Contains(t, night("exit 3"), 3)
	replica.WantFree(t, lockName(t))
	failures := count()

	for range 2 {
		require.Equal(t, []int{0, 0, 0, 0, 0}, night("true"))
		require.Equal(t, failures+1, count())
	}
	holder := replica.OK(t, harness.Inspect(lockName(t))).State.Holders[0]
	require.True(t, holder.Finished)
	require.WithinDuration(t, holder.AcquiredAt.Add(20*time.Hour), holder.ExpiresAt, time.Minute)
	require.Len(t, replica.ListAll(t, lockName(t), 10), 1, "the trial of --keep has left nothing")
}

func TestSkipIfBusyHidesNoOtherFailure(t *testing.T) {
	t.Parallel()
	run(t, `exit 75`, "--skip-if-busy").wantExit(75)
	down := startProxy(t, func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { w.WriteHeader(http.StatusBadGateway) })
	p := run(t, `true`, "--skip-if-busy", "--url", down, "--retry-for", "0")
	p.wantExit(69)
	require.Contains(t, p.Output(t), "unavailable")
}

func TestAKeepShorterThanTheTTLEndsOnTimeAndBlocksNothing(t *testing.T) {
	t.Parallel()
	for name, job := range map[string]string{"some is left": "true", "the job outlasts it": "sleep 3"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			began := time.Now()
			run(t, job, "--ttl", "10m", "--keep", "2s", "--block-on", "failure").wantExit(0)
			succeed(t, replica)
			require.GreaterOrEqual(t, time.Since(began), 2*time.Second)
			require.Equal(t, "released", replica.Holds(t, lockName(t))[0].End)
		})
	}
}

func TestACrashUnderKeepCostsOnlyOneTTL(t *testing.T) {
	t.Parallel()
	p := run(t, `echo 1 >ready; exec sleep 120`, "--ttl", "6s", "--keep", "20h")
	p.number("ready")
	p.signal(syscall.SIGKILL)
	succeed(t, replica)
}

// refuseKeeping starts a proxy that allows only so many releases with keep_seconds.
func refuseKeeping(t *testing.T, allowed int32) string {
	var seen atomic.Int32
	return startProxy(t, func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		if r.URL.Query().Has("keep_seconds") && seen.Add(1) > allowed {
			http.Error(w, `{"code":"ttl_out_of_range","detail":"raise maxSessionTimeout"}`, http.StatusBadRequest)
			return
		}
		forward.ServeHTTP(w, r)
	})
}

func TestAKeepThatTheServiceRefusesIsKnownBeforeTheJobRuns(t *testing.T) {
	t.Parallel()
	p := run(t, `echo 1 >ran`, "--keep", "20h", "--url", refuseKeeping(t, 0))
	p.wantExit(64)
	require.Empty(t, p.file("ran"))
	require.Contains(t, p.Output(t), "raise maxSessionTimeout")
	require.Empty(t, replica.ListAll(t, lockName(t), 10))
}

func TestAKeepThatIsRefusedAfterTheJobIsReportedAndBlocksNothing(t *testing.T) {
	t.Parallel()
	p := run(t, `true`, "--keep", "20h", "--block-on", "failure", "--url", refuseKeeping(t, 1))
	p.wantExit(76)
	require.Contains(t, p.Output(t), "it may be run again")
	replica.WantFree(t, lockName(t))
	require.Equal(t, "released", replica.Holds(t, lockName(t))[0].End)
}

func TestATimeoutEndsTheJobAndReleases(t *testing.T) {
	t.Parallel()
	p := run(t, `trap 'exit 0' TERM; sleep 120 & wait`, "--timeout", "1s", "--keep", "20h")
	p.wantExit(124)
	require.Contains(t, p.Output(t), "--timeout of 1s is over; ending")
	replica.WantFree(t, lockName(t))
}
