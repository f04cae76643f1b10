package random

import (
	"fmt"
	"io"
	"log"
	"strings"
	"time"

	"github.com/go-zookeeper/zk"
)

// describedLeftovers bounds the nodes that every server is asked about.
const describedLeftovers = 5

// describeLeftover says how each server has a node. ZooKeeper reaps an empty container
// only if the leader has it, and only once its cversion shows that it has had a child.
func describeLeftover(servers []string, path string) string {
	var views []string
	for i, server := range servers {
		views = append(views, fmt.Sprintf("server %d: %s", i, viewOf(server, path)))
	}
	return fmt.Sprintf("%s (%s)", path, strings.Join(views, "; "))
}

func viewOf(server, path string) string {
	const patience = 5 * time.Second
	conn, _, err := zk.Connect([]string{server}, patience, zk.WithLogger(log.New(io.Discard, "", 0)))
	if err != nil {
		return err.Error()
	}
	defer conn.Close()
	defer time.AfterFunc(patience, conn.Close).Stop()
	switch exists, stat, err := conn.Exists(path); {
	case err != nil:
		return err.Error()
	case !exists:
		return "absent"
	default:
		return fmt.Sprintf("czxid %#x, pzxid %#x, cversion %d, %d children", stat.Czxid, stat.Pzxid, stat.Cversion, stat.NumChildren)
	}
}
