//go:build unix

package manual_test

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

// patience leaves "make run" the time to compile.
const patience = 5 * time.Minute

// prompt is what a terminal shows when a command has ended, with its status.
var prompt = regexp.MustCompile(`<status (\d+)>`)

// terminal is an interactive bash, with job control.
type terminal struct {
	keyboard *os.File

	mu     sync.Mutex
	screen string
	read   int // how much of the screen has been matched
	// prompts counts those that were awaited. A background job may print after one.
	prompts int
}

func openTerminal(t *testing.T, name string, shell harness.Shell) *terminal {
	cmd := exec.Command("bash", "--norc", "--noediting", "-i")
	cmd.Dir, cmd.Env = shell.Dir, shell.With("PS1=\n<status $?>\n", "TERM=dumb", "HISTFILE=").Env
	keyboard, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 50, Cols: 200})
	require.NoError(t, err)
	term := &terminal{keyboard: keyboard}
	closed := make(chan struct{})
	go func() {
		_, _ = io.Copy(term, keyboard) // This ends with the last process on the terminal.
		close(closed)
	}()
	t.Cleanup(func() {
		_ = cmd.Process.Signal(syscall.SIGHUP) // Bash passes this on to its jobs.
		_ = cmd.Wait()
		select {
		case <-closed:
		case <-time.After(harness.Patience):
		}
		_ = keyboard.Close()
		if t.Failed() {
			t.Logf("the terminal %q shows:\n%s", name, term.screen)
		}
	})
	return term
}

func (term *terminal) Write(output []byte) (int, error) {
	term.mu.Lock()
	defer term.mu.Unlock()
	// A line that is erased counts as ended.
	term.screen = strings.NewReplacer("\r", "", "\x1b[K", "\n").Replace(term.screen + string(output))
	return len(output), nil
}

// shows looks in the part of the screen after the last match.
func (term *terminal) shows(pattern *regexp.Regexp) bool {
	term.mu.Lock()
	defer term.mu.Unlock()
	span := pattern.FindStringIndex(term.screen[term.read:])
	if span != nil {
		term.read += span[1]
	}
	return span != nil
}

func (term *terminal) press(t *testing.T, keys string) {
	_, err := fmt.Fprint(term.keyboard, keys)
	require.NoError(t, err)
}

// awaitPrompt waits for the end of the last command, and returns its status.
func (term *terminal) awaitPrompt(t *testing.T) (status string) {
	t.Helper()
	await(t, "a prompt", func() bool {
		term.mu.Lock()
		defer term.mu.Unlock()
		if all := prompt.FindAllStringSubmatch(term.screen, -1); len(all) > term.prompts {
			status = all[term.prompts][1]
			term.prompts++
		}
		return status != ""
	})
	return status
}

func await(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for limit := time.Now().Add(patience); !holds(); time.Sleep(20 * time.Millisecond) {
		require.True(t, time.Now().Before(limit), "gave up waiting for %s", what)
	}
}
