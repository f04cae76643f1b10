package harness

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"
)

// Reads counts what ZooKeeper was asked about the nodes below one root. Each
// part of a multiRead counts as a read.
type Reads struct{ Count, Bytes int64 }

// Since is what was read after an earlier count.
func (r Reads) Since(earlier Reads) Reads {
	return Reads{Count: r.Count - earlier.Count, Bytes: r.Bytes - earlier.Bytes}
}

// Reads adds up the servers' counts for a root from NewRoot. Other roots do not
// disturb them, but a Tree's reads count too. The root must be in use.
func (c Cluster) Reads(t testing.TB, root string) Reads {
	t.Helper()
	suffix := strings.TrimPrefix(root, "/") + "_read_per_namespace"
	var total Reads
	for _, addr := range Addrs(c) {
		report, err := FourLetters(addr, "mntr")
		Must(t, err)
		// A server has no such lines until it has served a read of the root.
		count, _ := figure(report, "zk_cnt_"+suffix)
		size, _ := figure(report, "zk_sum_"+suffix)
		total = Reads{Count: total.Count + count, Bytes: total.Bytes + size}
	}
	if total.Count == 0 {
		t.Fatalf("no server's mntr has zk_cnt_%s", suffix)
	}
	return total
}

// Zxid is the ensemble's latest transaction. Between two elections, the
// difference of two is the number of writes, whatever their root. Opening or
// closing a session is a write too.
func (c Cluster) Zxid(t testing.TB) int64 {
	t.Helper()
	var latest int64
	for _, addr := range Addrs(c) {
		latest = max(latest, ServerFigure(t, addr, "srvr", "Zxid:"))
	}
	return latest
}

// ServerFigure is the whole number after a label in a server's answer to a
// four-letter command.
func ServerFigure(t testing.TB, addr, command, label string) int64 {
	t.Helper()
	value, err := ReadFigure(addr, command, label)
	Must(t, err)
	return value
}

// ReadFigure is ServerFigure outside a test.
func ReadFigure(addr, command, label string) (int64, error) {
	report, err := FourLetters(addr, command)
	if err != nil {
		return 0, err
	}
	value, found := figure(report, label)
	if !found {
		return 0, fmt.Errorf("the answer of %s to %s has no %s: %.200s", addr, command, label, report)
	}
	return value, nil
}

// Gauge is the value of one of a replica's metrics that is a whole number.
func (c *Caller) Gauge(t testing.TB, name string) int64 {
	t.Helper()
	value, found := figure(string(c.OK(t, Get("/metrics")).Body), name)
	if !found {
		t.Fatalf("the replica has no metric %s", name)
	}
	return value
}

func figure(report, label string) (value int64, found bool) {
	for line := range strings.Lines(report) {
		if fields := strings.Fields(line); len(fields) == 2 && fields[0] == label {
			if value, err := strconv.ParseInt(fields[1], 0, 64); err == nil {
				return value, true
			}
			large, err := strconv.ParseFloat(fields[1], 64) // A metric may have an exponent.
			return int64(large), err == nil
		}
	}
	return 0, false
}

// ReapContainersEvery sets how often the local servers that this process starts
// from now on look for empty containers. Left alone, they look once a minute.
func ReapContainersEvery(interval time.Duration) error {
	flag := " -Dznode.container.checkIntervalMs=" + strconv.FormatInt(interval.Milliseconds(), 10)
	return os.Setenv("JAVA_TOOL_OPTIONS", os.Getenv("JAVA_TOOL_OPTIONS")+flag)
}

// Backlog is the requests that a server has taken and not answered. On a follower that
// lags, those are the writes, and whatever is behind them.
type Backlog struct {
	addr   string
	before int64
}

// BacklogOf notes how long a server's backlog is now.
func BacklogOf(t testing.TB, server Node) Backlog {
	t.Helper()
	b := Backlog{addr: server.Addr()}
	b.before = b.length(t)
	return b
}

func (b Backlog) length(t testing.TB) int64 { return ServerFigure(t, b.addr, "srvr", "Outstanding:") }

// AwaitGrowth returns once the backlog is longer than it was, or the request has ended
// without waiting for the server.
func (b Backlog) AwaitGrowth(t testing.TB, request *Pending) {
	t.Helper()
	wasLonger := false // A read is in it for a moment too, so it takes two looks.
	Eventually(t, func() error {
		isLonger := b.length(t) > b.before
		if request.Ended() || wasLonger && isLonger {
			return nil
		}
		wasLonger = isLonger
		return fmt.Errorf("no request waits at %s", b.addr)
	})
}
