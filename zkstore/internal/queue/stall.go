package queue

import (
	"context"
	"time"

	"example.com/zklock/internal/lock"
	"example.com/zklock/zkstore/internal/commit"
)

const (
	// A line gives up its places once it has failed for stallLimit while the
	// ensemble works. They would hold up the waiters of other replicas.
	stallLimit = 2 * time.Second
	// Failures that are further apart than stallGap are not counted together.
	stallGap     = 3 * readTimeout
	probeTimeout = time.Second
)

// failures is a run of failures, each while the ensemble worked.
type failures struct{ first, last time.Time }

// giveUpIfStalled counts a failure only if a waiter's own session shows that the
// ensemble works. In an election, every place is kept.
func (l *line) giveUpIfStalled(run *failures, cause error) {
	ctx, cancel := context.WithTimeout(l.queues.life, probeTimeout)
	defer cancel()
	probe := l.waiters[len(l.waiters)-1].reservation.session.Submit(commit.Txn{}).Wait(ctx)
	switch now := time.Now(); {
	case probe.Status != commit.Applied:
		*run = failures{}
	case now.Sub(run.last) > stallGap:
		*run = failures{now, now}
	case now.Sub(run.first) < stallLimit:
		run.last = now
	default:
		run.last = now
		l.dismiss(&lock.Error{
			Code:   lock.Unavailable,
			Detail: "this replica cannot make grants although ZooKeeper works, so it gave up its place in the queue; repeat the request on another",
			Cause:  cause,
		})
	}
}
