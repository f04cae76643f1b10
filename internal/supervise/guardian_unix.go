//go:build unix

package supervise

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"example.com/zklock/internal/logqueue"
)

const (
	guardianStartTimeout = 30 * time.Second
	// noticeTimeout is how long the guardian waits for its notice to be written.
	noticeTimeout = 3 * time.Second
	// noGroup in an order means that the job has only processes outside its group.
	noGroup = -1
)

// order is what the supervisor writes to its guardian.
type order struct {
	Group    int64         // This is 0 when there is nothing left to guard.
	Deadline time.Duration // This is a reading of uptime.
}

// uptime is a clock that two processes can compare, so that an order that was
// delayed does not postpone its deadline.
func uptime() time.Duration {
	var ts unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &ts) // Every system has this clock.
	return time.Duration(ts.Nano())
}

// Guard is the body of the guardian, a second process that kills the job if the
// supervisor cannot, because it has been killed or stopped.
//
// The supervisor writes orders to a pipe, each with the job's latest deadline. The
// guardian kills the job if that deadline passes, or if the pipe closes, which the
// kernel sees to however the supervisor dies. It assumes that its own environment
// consists of the job's marks.
func Guard(orders io.Reader, ready, notices io.Writer) error {
	signal.Ignore(syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGPIPE)
	supervisor := os.Getppid()
	otherChildren := childrenOf(supervisor)
	if _, err := ready.Write([]byte{'\n'}); err != nil {
		return err
	}
	received := make(chan order)
	go func() {
		defer close(received)
		for o := (order{}); binary.Read(orders, binary.BigEndian, &o) == nil; {
			received <- o
		}
	}()

	for current := <-received; current.Group != 0; {
		reason := "zklock run has died"
		select {
		case next, open := <-received:
			if open {
				current = next
				continue
			}
		case <-time.After(current.Deadline - uptime()):
			reason = "the lease was not renewed in time"
		}
		killJob(int(current.Group), func(p process) bool {
			// Once the supervisor has died, only the marks lead to the job's orphans.
			adopted := p.parent == supervisor && os.Getppid() == supervisor
			return !otherChildren[p.processID] && (adopted || marked(p.pid, os.Environ()))
		})
		out := logqueue.TimeoutWriter{Out: notices, Timeout: noticeTimeout}
		fmt.Fprintf(out, "zklock: %s, so its command was killed%s\n", reason, reachCaveat)
		break
	}
	return nil
}

// killJob kills a group, the processes that belongs picks, and the descendants of
// both. It looks again until it finds no new one, since they may be forking.
func killJob(group int, belongs func(process) bool) {
	killed := map[processID]bool{}
	for giveUp := time.Now().Add(killTimeout); time.Now().Before(giveUp); {
		// The group is stopped first, so that its children can still be traced to it.
		signalGroup(group, syscall.SIGSTOP)
		members := withDescendants(processTable(), func(p process) bool { return p.group == group || belongs(p) })
		signalGroup(group, syscall.SIGKILL)
		before := len(killed)
		for _, p := range members {
			killed[p.processID] = true
			_ = syscall.Kill(p.pid, syscall.SIGKILL)
		}
		if len(killed) == before {
			return
		}
	}
}

func signalGroup(group int, sig syscall.Signal) {
	if group > 1 {
		_ = syscall.Kill(-group, sig) // The group may have gone already.
	}
}

// guardian is the supervisor's end of Guard.
type guardian struct {
	orders *os.File
	last   order
}

func startGuardian(args, marks []string) (*guardian, error) {
	self, err := executable()
	if err != nil {
		return nil, err
	}
	theirs, orders, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	cmd := exec.Command(self, args...)
	cmd.Args[0], cmd.Stdin, cmd.Stderr = os.Args[0], theirs, os.Stderr
	cmd.Env = append([]string{}, marks...) // A nil Env would pass on our own environment.
	// In a session of its own, no signal to a job or from a terminal reaches it.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := awaitReady(cmd); err != nil {
		orders.Close()
		return nil, err
	}
	return &guardian{orders: orders}, nil
}

// awaitReady starts the guardian. It is reaped by group.poll, or after we exit.
func awaitReady(cmd *exec.Cmd) error {
	ready, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	defer ready.Close()
	if err := cmd.Start(); err != nil {
		return err
	}
	defer time.AfterFunc(guardianStartTimeout, func() { _ = cmd.Process.Kill() }).Stop()
	if _, err := io.ReadFull(ready, make([]byte, 1)); err != nil {
		return errors.New("it ended before it was ready")
	}
	return nil
}

// arm gives the guardian a new order, if the group or the deadline has changed.
func (g *guardian) arm(group int, timeLeft func() time.Duration) {
	// Read in this order, a pause in between can only make the deadline earlier.
	now := uptime()
	deadline := now + timeLeft()
	if (deadline-g.last.Deadline).Abs() > time.Millisecond || int64(group) != g.last.Group {
		g.last = order{int64(group), deadline}
		g.send(g.last)
	}
}

func (g *guardian) stop() {
	g.send(order{})
	g.orders.Close()
}

// send ignores failure, since supervision goes on without a guardian that
// somebody has killed or stopped.
func (g *guardian) send(o order) {
	_ = g.orders.SetWriteDeadline(time.Now().Add(pollInterval))
	_ = binary.Write(g.orders, binary.BigEndian, o)
}
