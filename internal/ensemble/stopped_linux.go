package ensemble

import (
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// awaitStopped waits until every thread of p has stopped. On a busy machine some
// run on for a while after the signal is sent, and could still answer a request.
func awaitStopped(p *os.Process) error {
	for deadline := time.Now().Add(10 * time.Second); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		var info unix.Siginfo
		if err := unix.Waitid(unix.P_PID, p.Pid, &info, unix.WSTOPPED|unix.WNOHANG|unix.WNOWAIT, nil); err != nil {
			return err
		}
		if info.Signo != 0 {
			return nil
		}
	}
	return errors.New("the process did not stop")
}
