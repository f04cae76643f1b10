package random

import (
	"context"
	"io"
	"log"
	"time"

	"github.com/go-zookeeper/zk"

	"example.com/zklock/tests/faults/checker"
)

const (
	// slowProbe is a warning: the checker finds no quiet time if probes take much longer.
	slowProbe = 150 * time.Millisecond
	shortHush = 500 * time.Millisecond
)

// probe keeps writing through one server, with no replica in between, until ctx ends. It
// records the writes that work. Their pace shows the checker whether ZooKeeper and the
// machine were in good health, since it slows too when this process has to wait for a processor.
func probe(ctx context.Context, server int, addr string, history *recorder) error {
	conn, _, err := zk.Connect([]string{addr}, 10*time.Second, zk.WithLogger(log.New(io.Discard, "", 0)))
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, conn.Close) // this ends a write that hangs, too
	for sleep(ctx, checker.ProbePause) {
		sent := history.now()
		if _, err := conn.Set(ballastRoot, nil, -1); err != nil {
			continue
		}
		done := history.now()
		history.add(checker.Op{Kind: checker.Probe, OnlyServer: &server, Sent: sent, Done: done})
		if done-sent > slowProbe {
			history.hush(shortHush)
		}
	}
	return nil
}
