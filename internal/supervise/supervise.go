// Package supervise runs a command that must not outlive a lease.
//
// The command leads a process group of its own (a job, on Windows), and Run
// returns only when that whole group has ended. A process that leaves the group
// is out of reach. Run takes over this process's signals and children, so it
// is for a program that does nothing else.
package supervise

import (
	"errors"
	"os"
	"os/signal"
	"time"
)

const (
	idleCheck   = 100 * time.Millisecond
	endingCheck = 10 * time.Millisecond
	// killTimeout is how long a killed group gets to vanish.
	killTimeout = 5 * time.Second
)

// ErrSurvived means that part of the group may still run.
var ErrSurvived = errors.New("a process of the command survived KILL; it is stuck in the kernel or belongs to another user")

// StartError means that the command could not be executed.
type StartError struct{ Err error }

func (e *StartError) Error() string { return e.Err.Error() }
func (e *StartError) Unwrap() error { return e.Err }

// Command is a program to run with this process's standard input and output.
type Command struct {
	Path string
	Args []string // starting with the program's name
	Env  []string

	// Signals comes from Catch. What it holds already is passed to the command.
	Signals chan os.Signal
	// Stop is closed when the command has to end.
	Stop <-chan struct{}
	// Grace is the time from TERM to KILL.
	Grace time.Duration
	// TimeLeft is the time until the group is killed, whatever its grace.
	TimeLeft func() time.Duration
	// Notify tells the user something. It may block.
	Notify func(message string)
	// GuardArgs are the arguments that make this program call Guard.
	GuardArgs []string
}

// Result is how a command ended.
type Result struct {
	Status    int // 128+n if signal n ended it
	Interrupt Interrupt
}

// Run starts the command, and returns when its whole group has ended.
func Run(cmd Command) (Result, error) {
	notify(cmd.Signals, handledSignals...)
	defer signal.Stop(cmd.Signals)
	g, err := start(cmd)
	if err != nil {
		return Result{}, err
	}
	status, err := follow(cmd, g)
	return Result{status, g.close()}, err
}

func follow(cmd Command, g *group) (int, error) {
	var killAt time.Time // zero until the group has been asked to end
	for stop, stopping := cmd.Stop, false; ; {
		status, exited := g.poll()
		if exited && g.empty() {
			return status, nil
		}
		if (exited || stopping) && killAt.IsZero() {
			g.terminate()
			killAt = time.Now().Add(cmd.Grace)
		}
		left, check := cmd.TimeLeft(), idleCheck
		if !killAt.IsZero() {
			left, check = min(left, time.Until(killAt)), endingCheck
		}
		if left <= 0 {
			return finish(g)
		}
		g.tend()
		select {
		case sig := <-cmd.Signals:
			g.handle(sig)
		case <-stop:
			stop, stopping = nil, true
		case <-time.After(min(left, check)):
		}
	}
}

func finish(g *group) (int, error) {
	for giveUp := time.Now().Add(killTimeout); ; time.Sleep(endingCheck) {
		g.kill()
		status, exited := g.poll()
		if exited && g.empty() {
			return status, nil
		}
		if time.Now().After(giveUp) {
			return status, ErrSurvived
		}
	}
}
