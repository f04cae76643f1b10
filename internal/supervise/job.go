package supervise

import (
	"context"
	"fmt"
	"time"
)

// scope says whether a job's daemons are meant too. A daemon is a process that
// has moved to a session of its own, in order to outlive whoever started it.
type scope bool

const (
	withDaemons    scope = true
	withoutDaemons scope = false
)

// job follows a command from its start until nothing of it is left.
type job struct {
	cmd     Command
	group   *group
	started time.Time

	status   int
	exitedAt time.Time // It is zero while the command runs.
	killAt   time.Time // It is zero until the job has been asked to end.
	scope    scope     // These processes have to be gone before follow returns.
	aborted  bool      // The lease or the timeout has ended the job.
	timedOut bool
}

func (j *job) follow() error {
	leaseEnded := j.cmd.Lease.Done()
	for !j.ended() {
		j.checkLimits()
		left, check := j.cmd.TimeLeft(), pollInterval
		if !j.killAt.IsZero() {
			j.group.terminate(j.scope)
			left, check = min(left, time.Until(j.killAt)), endingPollInterval
		}
		if left <= 0 {
			return j.kill()
		}
		j.group.refresh()
		select {
		case sig := <-j.cmd.Signals:
			j.group.handle(sig)
		case <-leaseEnded:
			leaseEnded = nil
		case <-time.After(min(left, check)):
		}
	}
	return nil
}

// ended reports whether the job has ended, and names the daemons that outlive it.
func (j *job) ended() bool {
	status, exited := j.group.poll()
	if !exited {
		return false
	}
	if j.exitedAt.IsZero() {
		j.status, j.exitedAt = status, time.Now()
	}
	if !j.group.empty(j.scope) {
		return false
	}
	if j.scope == withoutDaemons && !j.group.empty(withDaemons) {
		j.say("warning: the command detached %s, which will run on without the lock", j.group.describe(withDaemons))
	}
	return true
}

// checkLimits begins to end the job if there is a reason to, and gives the reason.
func (j *job) checkLimits() {
	if j.aborted {
		return
	}
	exited := !j.exitedAt.IsZero()
	lingerIsOver := exited && time.Since(j.exitedAt) >= j.cmd.Linger
	switch {
	case j.cmd.Lease.Err() != nil:
		j.abort(context.Cause(j.cmd.Lease).Error())
	case j.cmd.TimeLeft() <= 0:
		j.abort("the lease has run out")
	case j.cmd.Timeout > 0 && time.Since(j.started) >= j.cmd.Timeout:
		j.timedOut = !exited
		j.abort(fmt.Sprintf("the --timeout of %v is over", j.cmd.Timeout))
	case lingerIsOver && j.killAt.IsZero():
		j.scope, j.killAt = withoutDaemons, time.Now().Add(j.cmd.Grace)
		if !j.group.empty(j.scope) {
			j.say("the command has exited and the --linger of %v is over; ending %s", j.cmd.Linger, j.group.describe(j.scope))
		}
	}
}

func (j *job) abort(reason string) {
	j.aborted, j.scope = true, withDaemons
	if j.killAt.IsZero() {
		j.killAt = time.Now().Add(j.cmd.Grace)
	}
	j.say("%s; ending %s%s", reason, j.group.describe(j.scope), reachCaveat)
}

func (j *job) kill() error {
	if j.ended() {
		return nil
	}
	j.say("the time to stop is over; killing %s", j.group.describe(j.scope))
	for giveUp := time.Now().Add(killTimeout); time.Now().Before(giveUp); time.Sleep(endingPollInterval) {
		j.group.kill(j.scope)
		if j.ended() {
			return nil
		}
	}
	return ErrSurvived
}

func (j *job) say(format string, args ...any) { j.cmd.Notify(fmt.Sprintf(format, args...)) }
