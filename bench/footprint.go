package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"time"
)

const (
	srvrTimeout  = 5 * time.Second
	maxSrvrBytes = 16 << 10
)

// footprint is the room that the first replica and ZooKeeper's leader take.
type footprint struct {
	replicaMB, leaderMB float64
	znodes              int
}

func (l *lab) footprint(ctx context.Context) (footprint, error) {
	index, err := l.zooKeeper.Leader(ctx)
	if err != nil {
		return footprint{}, err
	}
	leader := l.zooKeeper.Servers()[index]
	ofReplica, replicaErr := readUsage(l.replicas[0].name, l.replicas[0].cmd.Process.Pid)
	ofLeader, leaderErr := readUsage("zookeeper-leader", leader.PID())
	znodes, countErr := countZnodes(leader.Addr())
	return footprint{ofReplica.rssMB, ofLeader.rssMB, znodes}, errors.Join(replicaErr, leaderErr, countErr)
}

// countZnodes asks a server with the srvr command.
func countZnodes(addr string) (int, error) {
	conn, err := net.DialTimeout("tcp", addr, srvrTimeout)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	if err := conn.SetDeadline(time.Now().Add(srvrTimeout)); err != nil {
		return 0, err
	}
	if _, err := io.WriteString(conn, "srvr"); err != nil {
		return 0, err
	}
	reply, err := io.ReadAll(io.LimitReader(conn, maxSrvrBytes))
	if err != nil {
		return 0, err
	}
	for line := range strings.Lines(string(reply)) {
		if count, found := strings.CutPrefix(line, "Node count:"); found {
			return strconv.Atoi(strings.TrimSpace(count))
		}
	}
	return 0, fmt.Errorf("the reply to srvr has no node count: %.80q", reply)
}
