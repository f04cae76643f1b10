//go:build unix

package supervise

import (
	"encoding/binary"
	"errors"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const guardianStartTimeout = 30 * time.Second

// order is what the supervisor writes to its guardian.
type order struct {
	Group    int64         // 0 when there is nothing left to guard
	Deadline time.Duration // on the clock of uptime
}

// uptime is a clock that two processes can compare, so that an order that was
// delayed does not postpone its deadline.
func uptime() time.Duration {
	var ts unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &ts) // every system has this clock
	return time.Duration(ts.Nano())
}

// Guard is the body of the guardian, a second process that does what a killed
// or stopped supervisor cannot. It kills the group when its orders end, which
// the kernel sees to however the supervisor dies, or when their deadline passes.
func Guard(orders io.Reader, ready io.Writer) error {
	signal.Ignore(syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM)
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

	for current := <-received; current.Group > 1; {
		select {
		case next, open := <-received:
			if open {
				current = next
				continue
			}
		case <-time.After(current.Deadline - uptime()):
		}
		return syscall.Kill(-int(current.Group), syscall.SIGKILL)
	}
	return nil
}

// guardian is the supervisor's end of Guard.
type guardian struct {
	orders   *os.File
	deadline time.Duration // the last one sent
}

func startGuardian(args []string) (*guardian, error) {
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
	cmd.Args[0], cmd.Stdin, cmd.Env = os.Args[0], theirs, []string{}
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

func (g *guardian) arm(group int, timeLeft func() time.Duration) {
	// Read in this order, a pause in between can only make the deadline earlier.
	now := uptime()
	deadline := now + timeLeft()
	if (deadline - g.deadline).Abs() > time.Millisecond {
		g.deadline = deadline
		g.send(order{int64(group), deadline})
	}
}

func (g *guardian) dismiss() {
	g.send(order{})
	g.orders.Close()
}

// send ignores failure, since supervision goes on without a guardian that
// somebody has killed or stopped.
func (g *guardian) send(o order) {
	_ = g.orders.SetWriteDeadline(time.Now().Add(idleCheck))
	_ = binary.Write(g.orders, binary.BigEndian, o)
}
