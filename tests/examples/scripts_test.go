//go:build linux

package examples

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

// lockName needs escaping in a URL, and quoting in a shell.
const lockName = "reports/é $(x) 100%?"

// workScript has a child, which must die with it. It ends with status 7 once
// the file $1 exists, or by itself if the test is gone.
const workScript = `
(i=0; while [ ! -e "$1" ] && [ $((i += 1)) -lt 1000 ]; do sleep 0.2; done) &
echo "working as $! with $ZKLOCK_TOKEN."
wait; exit 7`

// script is one run of the bash or the Python example, which behave alike.
type script struct {
	*program
	path, root, done string
	replica          *harness.Replica
}

func forEachScript(t *testing.T, test func(*testing.T, *script)) {
	t.Parallel()
	for path, tools := range map[string][]string{
		"bash/with-lock.sh":   {"bash", "curl", "jq", "ps"},
		"python/with_lock.py": {"python3", "ps"},
	} {
		t.Run(filepath.Dir(path), func(t *testing.T) {
			t.Parallel()
			need(t, tools...)
			s := &script{path: "../../examples/" + path, root: harness.NewRoot(), done: filepath.Join(t.TempDir(), "done")}
			s.replica = cluster.Replica(t, s.root)
			test(t, s)
		})
	}
}

// start runs the script; env overrides the replica's URL, or sets TTL and WAIT.
func (s *script) start(t *testing.T, env ...string) {
	t.Helper()
	cmd := exec.Command(s.path, lockName, "sh", "-c", workScript, "work", s.done)
	cmd.Env = append(append(os.Environ(), "no_proxy=*", "ZKLOCK_URL=http://"+s.replica.Addr()), env...)
	s.program = start(t, cmd)
}

// working waits for the work to begin.
func (s *script) working(t *testing.T) (pid string, token int64) {
	t.Helper()
	groups := s.await(t, `working as (\d+) with (\d+)\.`)
	return groups[0], numbers(t, groups)[1]
}

// complete lets the work end, and expects its status and a release.
func (s *script) complete(t *testing.T) {
	t.Helper()
	require.NoError(t, os.WriteFile(s.done, nil, 0o600))
	require.Equal(t, 7, s.wait(t))
	s.replica.WantFree(t, lockName)
}

func (s *script) awaitState(t *testing.T, what string, want func(harness.State) bool) {
	t.Helper()
	harness.Eventually(t, func() error {
		if state := s.replica.OK(t, harness.Inspect(lockName)).State; !want(state) {
			return fmt.Errorf("want %s, have %+v", what, state)
		}
		return nil
	})
}

func dead(t *testing.T, pid string) error {
	t.Helper()
	if p, found := processes(t)[pid]; found && !strings.HasPrefix(p.state, "Z") {
		return errors.New("the work is still running")
	}
	return nil
}

func TestScriptsWaitRenewAndRelease(t *testing.T) {
	forEachScript(t, func(t *testing.T, s *script) {
		const ttl = 10 * time.Second
		first := s.replica.OK(t, harness.Acquire(lockName, harness.Claim{TTL: time.Minute}))
		s.start(t, "TTL=10", "WAIT=60")
		s.awaitState(t, "a waiter", func(state harness.State) bool { return state.WaiterCount == 1 })
		time.Sleep(ttl) // a deadline that left out waited_seconds would now have passed
		require.NotContains(t, s.String(), "working")
		s.replica.OK(t, first.Release())

		_, token := s.working(t)
		require.NotContains(t, s.String(), "too late")
		time.Sleep(ttl) // polling all this while would only load the machine
		s.awaitState(t, "a lease renewed past its TTL", func(state harness.State) bool {
			return state.HeldBy(token) && state.Holders[0].RenewedAt.Sub(state.Holders[0].AcquiredAt) > ttl
		})
		s.complete(t)
	})
}

func TestScriptsDoNoWorkWithoutTheLock(t *testing.T) {
	forEachScript(t, func(t *testing.T, s *script) {
		s.replica.OK(t, harness.Acquire(lockName, harness.Claim{TTL: time.Minute}))
		s.start(t, "WAIT=0")
		require.Equal(t, 75, s.wait(t))
		require.NotContains(t, s.String(), "working")

		s.start(t, "TTL=9999")
		require.Equal(t, 64, s.wait(t))
		require.Contains(t, s.String(), "ttl_out_of_range")
	})
}

func TestScriptsStopTheWorkOnA410(t *testing.T) {
	forEachScript(t, func(t *testing.T, s *script) {
		s.start(t, "TTL=10")
		pid, token := s.working(t)
		s.replica.OK(t, harness.Release(lockName, token))
		require.Equal(t, 76, s.wait(t))
		require.Contains(t, s.String(), "no longer holds the lock")
		harness.Eventually(t, func() error { return dead(t, pid) })
	})
}

func TestScriptsStopTheWorkBeforeARivalIsGranted(t *testing.T) {
	forEachScript(t, func(t *testing.T, s *script) {
		other := cluster.Replica(t, s.root)
		s.start(t, "TTL=10")
		pid, _ := s.working(t)
		require.NoError(t, s.replica.Freeze()) // renewals now hang
		other.OK(t, harness.Acquire(lockName, harness.Claim{Wait: 40 * time.Second}))
		require.NoError(t, dead(t, pid))
		require.NoError(t, s.replica.Thaw())
		require.Equal(t, 76, s.wait(t))
		require.Contains(t, s.String(), "no renewal was answered in time")
	})
}

func TestScriptsRecoverAGrantWhoseAnswerWasLost(t *testing.T) {
	forEachScript(t, func(t *testing.T, s *script) {
		proxy, lost := loseFirstGrant(t, s.replica, 0)
		s.start(t, "TTL=60", "ZKLOCK_URL="+proxy)
		pid, token := s.working(t)
		require.Equal(t, lost.Load(), token)

		// A signal, too, ends the work and frees the lock.
		require.NoError(t, s.cmd.Process.Signal(syscall.SIGTERM))
		require.NotZero(t, s.wait(t))
		s.replica.WantFree(t, lockName)
		harness.Eventually(t, func() error { return dead(t, pid) })
	})
}

func TestScriptsDistrustALateReplay(t *testing.T) {
	forEachScript(t, func(t *testing.T, s *script) {
		proxy, lost := loseFirstGrant(t, s.replica, 10*time.Second)
		s.start(t, "TTL=10", "ZKLOCK_URL="+proxy)
		_, token := s.working(t)
		require.Contains(t, s.String(), fmt.Sprintf("token %d came too late", lost.Load()))
		require.Greater(t, token, lost.Load())
		s.complete(t)
	})
}

// loseFirstGrant starts a proxy that delays the first request, and hangs up in
// place of its answer. lost is the token in that answer.
func loseFirstGrant(t *testing.T, replica *harness.Replica, delay time.Duration) (proxyURL string, lost *atomic.Int64) {
	forward := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: replica.Addr()})
	forward.Transport = &http.Transport{DisableKeepAlives: true}
	lost = new(atomic.Int64)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if lost.Load() != 0 {
			forward.ServeHTTP(w, r)
			return
		}
		time.Sleep(delay)
		answer := httptest.NewRecorder()
		forward.ServeHTTP(answer, r)
		var lease harness.Lease
		if json.Unmarshal(answer.Body.Bytes(), &lease) == nil {
			lost.Store(lease.Token)
		}
		panic(http.ErrAbortHandler)
	}))
	t.Cleanup(proxy.Close)
	return proxy.URL, lost
}
