package harness

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"syscall"
	"testing"
	"time"
)

// gracePeriod is how long a process gets to stop by itself when its test ends.
const gracePeriod = 10 * time.Second

// Process is a child process, running or ended.
type Process struct {
	*os.Process
	cmd        *exec.Cmd
	ended      chan struct{}
	outputPath string
}

// startProcess appends to the file at outputPath each stream that cmd sends nowhere else.
func startProcess(cmd *exec.Cmd, outputPath string) (*Process, error) {
	output, err := os.OpenFile(outputPath, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer output.Close() // The child has its own copy.
	if cmd.Stdout == nil {
		cmd.Stdout = output
	}
	if cmd.Stderr == nil {
		cmd.Stderr = output
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p := &Process{Process: cmd.Process, cmd: cmd, ended: make(chan struct{}), outputPath: outputPath}
	go func() {
		_ = cmd.Wait() // The status is kept in cmd.ProcessState.
		close(p.ended)
	}()
	return p, nil
}

// Start runs a command until it ends or the test does. It then gets SIGTERM first, so
// that it can take its own children with it. A test that fails shows the output.
func Start(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	p, err := startProcess(cmd, filepath.Join(t.TempDir(), "output"))
	Must(t, err)
	t.Cleanup(func() {
		_ = p.Signal(syscall.SIGTERM)
		defer time.AfterFunc(gracePeriod, func() { _ = p.Kill() }).Stop()
		<-p.ended
		if t.Failed() {
			t.Logf("%v printed:\n%s", cmd, p.Output(t))
		}
	})
	return p
}

// Ended reports whether the process has ended.
func (p *Process) Ended() bool { return isClosed(p.ended) }

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// Wait returns the exit status, which is -1 if a signal ended the process.
func (p *Process) Wait(ctx context.Context) (int, error) {
	select {
	case <-p.ended:
		return p.cmd.ProcessState.ExitCode(), nil
	case <-ctx.Done():
		return 0, fmt.Errorf("%v is still running: %w", p.cmd, ctx.Err())
	}
}

// ExitStatus is Wait for a test. A program may do several slow things, so it gets twice Patience.
func (p *Process) ExitStatus(t testing.TB) int {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), 2*Patience)
	defer cancel()
	status, err := p.Wait(ctx)
	Must(t, err)
	return status
}

// Output is what the process has printed so far.
func (p *Process) Output(t testing.TB) string {
	t.Helper()
	output, err := os.ReadFile(p.outputPath)
	Must(t, err)
	return string(output)
}

// AwaitOutput waits until the output has the text.
func (p *Process) AwaitOutput(t testing.TB, text string) {
	t.Helper()
	p.AwaitMatch(t, regexp.QuoteMeta(text))
}

// AwaitMatch waits until the output matches a pattern, and returns the pattern's groups.
func (p *Process) AwaitMatch(t testing.TB, pattern string) (groups []string) {
	t.Helper()
	compiled := regexp.MustCompile(pattern)
	Eventually(t, func() error {
		if groups = compiled.FindStringSubmatch(p.Output(t)); groups == nil {
			return fmt.Errorf("no output matches %q", pattern)
		}
		return nil
	})
	return groups[1:]
}

// Exec runs a program to its end, without the developer's settings for zklock.
func Exec(t testing.TB, program string, args ...string) (stdout, stderr string, status int) {
	t.Helper()
	var printed, complaints bytes.Buffer
	cmd := exec.Command(program, args...)
	cmd.Env = Environment()
	cmd.Stdout = &printed
	cmd.Stderr = &complaints
	cmd.WaitDelay = 5 * time.Second // A child that it leaves behind may hold the pipes open.
	status = Start(t, cmd).ExitStatus(t)
	return printed.String(), complaints.String(), status
}
