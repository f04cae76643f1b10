//go:build unix

package cli_test

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

// screen is a script on a terminal. Its shell has no job control, so it can
// read again after zklock only if zklock has given the terminal back.
type screen struct {
	t        *testing.T
	keyboard *os.File
	mu       sync.Mutex
	text     string
}

func onTerminal(t *testing.T, script string) *screen {
	cmd := exec.Command("sh", "-c", script)
	cmd.Env = append(environment(t, replica), "LOCK="+lockName(t))
	master, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 24, Cols: 100})
	require.NoError(t, err)
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = master.Close()
		_ = cmd.Wait()
	})
	s := &screen{t: t, keyboard: master}
	go func() {
		for buffer := make([]byte, 4096); ; {
			n, err := master.Read(buffer)
			if err != nil {
				return
			}
			s.mu.Lock()
			s.text += string(buffer[:n])
			s.mu.Unlock()
		}
	}()
	return s
}

func (s *screen) press(keys string) {
	_, err := s.keyboard.WriteString(keys)
	require.NoError(s.t, err)
}

// expect waits for text to appear after what was last expected.
func (s *screen) expect(want string) {
	s.t.Helper()
	harness.Eventually(s.t, func() error {
		s.mu.Lock()
		defer s.mu.Unlock()
		_, rest, found := strings.Cut(s.text, want)
		if !found {
			return fmt.Errorf("%q is not in %q", want, s.text)
		}
		s.text = rest
		return nil
	})
}

func TestAnInteractiveCommandGetsTheTerminalAndGivesItBack(t *testing.T) {
	t.Parallel()
	for name, pipeline := range map[string]string{"alone": "", "in a pipeline": "| cat"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := onTerminal(t, `{ zklock run "$LOCK" -- sh -c 'echo ready; while read a; do echo "got $a"; done'; echo "status $?"; } `+
				pipeline+`; read a; echo "then $a"; read a`)
			s.expect("ready")
			s.press("one\n")
			s.expect("got one")
			s.press("\x1a")
			s.expect("cannot be suspended")
			s.press("two\n")
			s.expect("got two")
			s.press("\x04")
			s.expect("status 0")
			s.press("three\n")
			s.expect("then three")
			replica.WantFree(t, lockName(t))
		})
	}
}

func TestAKilledCommandDoesNotLeaveTheTerminalRaw(t *testing.T) {
	t.Parallel()
	s := onTerminal(t, `before=$(stty -g); zklock run "$LOCK" -- sh -c 'stty raw -echo; kill -9 $$'; echo "status $?"
		[ "$before" = "$(stty -g)" ] && echo restored; read a`)
	s.expect("status 137")
	s.expect("restored")
}

func TestAWaitShowsWhoHoldsTheLock(t *testing.T) {
	t.Parallel()
	held := replica.OK(t, harness.Acquire(lockName(t), harness.Claim{TTL: 2 * time.Minute, Owner: "eve\x1b[2J"}))
	s := onTerminal(t, `zklock run --wait forever "$LOCK" -- echo granted; read a`)
	s.expect(fmt.Sprintf(`waiting for eve\x1b[2J (token %d); 1 in the queue`, held.Lease.Token))
	replica.OK(t, held.Release())
	s.expect("\r\x1b[Kgranted")
}

func TestAWaitForSeveralNamesShowsTheOneInTheWayAndCtrlCLeavesAllQueues(t *testing.T) {
	t.Parallel()
	other := lockName(t) + "-2"
	replica.OK(t, harness.Acquire(other, harness.Claim{TTL: 2 * time.Minute, Owner: "eve", Metadata: map[string]string{"reason": "audit"}}))
	s := onTerminal(t, `trap : INT; zklock acquire --wait forever "$LOCK" --also "$LOCK-2"; echo "status $?"; read a`)
	s.expect(`reason "audit"); 1 in the queue of`)
	s.press("\x03")
	s.expect("status 130")
	for _, name := range []string{lockName(t), other} {
		require.Zero(t, replica.OK(t, harness.Inspect(name)).State.WaiterCount, name)
	}
}

func TestABackgroundCommandGetsTheTerminalAfterFg(t *testing.T) {
	t.Parallel()
	s := onTerminal(t, `set -m; zklock run "$LOCK" -- sh -c 'read a; echo "got $a"' & read a; fg; echo "status $?"; read a`)
	s.expect("bring it to the foreground")
	s.press("\none\n")
	s.expect("got one")
	s.expect("status 0")
}

func TestCtrlCSkipsTheHoldAndStopsTheCallingScript(t *testing.T) {
	t.Parallel()
	for name, input := range map[string]string{"with the terminal": "", "without it": "</dev/null"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// bash goes on unless it gets the signal and its child dies of it.
			s := onTerminal(t, `trap : INT; bash -c 'zklock run --ttl 10m --min-hold 10m "$LOCK" -- sh -c "echo ready; exec sleep 120" `+
				input+`; exit 0'; echo "status $?"; read a`)
			s.expect("ready")
			s.press("\x03")
			s.expect("status 130")
			replica.WantFree(t, lockName(t))
		})
	}
}
