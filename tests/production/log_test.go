//go:build unix

package production_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

func pipe(t *testing.T) (reader, writer *os.File) {
	t.Helper()
	reader, writer, err := os.Pipe()
	require.NoError(t, err)
	t.Cleanup(func() { _, _ = reader.Close(), writer.Close() })
	return reader, writer
}

// fullPipe returns a pipe that takes nothing more until it is read.
func fullPipe(t *testing.T) (reader, writer *os.File) {
	t.Helper()
	reader, writer = pipe(t)
	require.NoError(t, writer.SetWriteDeadline(time.Now().Add(time.Second)))
	n, err := writer.WriteString(strings.Repeat("\n", 2<<20))
	require.ErrorIs(t, err, os.ErrDeadlineExceeded)
	require.Positive(t, n)
	return reader, writer
}

// work makes two audit lines for each job.
func work(t *testing.T, p *harness.Replica, jobs int) {
	t.Helper()
	for i := range jobs {
		grant := p.OK(t, harness.Take(fmt.Sprint("job/", i)))
		p.OK(t, grant.Renewal())
		p.OK(t, grant.Release())
	}
}

// chatter makes a long line for each request, at debug level.
func chatter(t *testing.T, p *harness.Replica, requests int) {
	t.Helper()
	caller := p.Unchecked()
	for range requests {
		caller.Send(t, harness.Get("/"+strings.Repeat("x", 1024))).Want(t, http.StatusNotFound)
	}
}

func TestAStalledLogLosesLinesAndSaysHowMany(t *testing.T) {
	t.Parallel()
	const jobs = 20
	reader, writer := fullPipe(t)
	p := startAfter(t, "", writer, "--log-level", "debug")
	require.NoError(t, writer.Close())
	work(t, p, jobs)
	for round := 0; metric(t, p.Caller, "zklock_log_lines_lost_total") == 0; round++ {
		require.Less(t, round, 40, "the buffer has no bound")
		chatter(t, p, 250)
	}
	work(t, p, jobs)
	lost := metric(t, p.Caller, "zklock_audit_lines_lost_total")
	require.Positive(t, lost)

	require.NoError(t, reader.SetReadDeadline(time.Now().Add(harness.Patience)))
	var line struct {
		Message   string
		LostAudit int `json:"lost_audit_lines"`
	}
	audit := 0
	for lines := bufio.NewScanner(reader); line.LostAudit == 0 || audit+lost < 4*jobs; {
		require.True(t, lines.Scan(), "the log ended after %d audit lines: %v", audit, lines.Err())
		if len(lines.Bytes()) > 0 {
			require.NoError(t, json.Unmarshal(lines.Bytes(), &line))
			if line.Message == "audit" {
				audit++
			}
		}
	}
	require.Equal(t, lost, line.LostAudit)
	p.Stop(t)
}

func TestNoLogDestinationStopsAReplicaOrItsExit(t *testing.T) {
	t.Parallel()
	t.Run("a closed pipe, and a hang-up", func(t *testing.T) {
		t.Parallel()
		reader, writer := pipe(t)
		require.NoError(t, reader.Close())
		p := startAfter(t, "", writer)
		require.NoError(t, p.ReplicaNode.(interface{ Signal(os.Signal) error }).Signal(syscall.SIGHUP))
		work(t, p, 3)
		awaitMetric(t, p.Caller, "zklock_audit_lines_lost_total", 6)
		p.Stop(t)
	})
	t.Run("a file that cannot grow", func(t *testing.T) {
		t.Parallel()
		p := startAfter(t, "ulimit -f 0", newLogFile(t), "--log-level", "error")
		work(t, p, 3)
		awaitMetric(t, p.Caller, "zklock_audit_lines_lost_total", 6)
		p.Stop(t)
	})
	t.Run("a full pipe, and an error to report", func(t *testing.T) {
		t.Parallel()
		_, writer := fullPipe(t)
		spec := harness.ReplicaSpec{Root: harness.NewRoot(), Flags: []string{"--keys", t.TempDir() + "/missing"}, Stderr: writer}
		require.Equal(t, 1, cluster.Launch(t, spec).ExitStatus(t))
	})
}

func TestTheLastLinesAreWrittenAtExit(t *testing.T) {
	t.Parallel()
	reader, writer := fullPipe(t)
	tap := cluster.Wiretap(t)
	p := cluster.Ready(t, harness.ReplicaSpec{Root: harness.NewRoot(), ZooKeeper: tap.Addrs(), Stderr: writer})
	require.NoError(t, writer.Close())
	work(t, p, 3)
	goodbye := tap.HoldRequest(harness.Does(harness.OpCloseSession, ""))
	require.NoError(t, p.Terminate())
	require.NoError(t, goodbye.Wait(harness.Context(t)))
	require.NoError(t, goodbye.Deliver(harness.Context(t))) // After this, only its log keeps the replica.
	require.NoError(t, reader.SetReadDeadline(time.Now().Add(harness.Patience)))
	log, err := io.ReadAll(reader)
	require.NoError(t, err)
	require.Equal(t, 6, strings.Count(string(log), `"message":"audit"`))
	require.Contains(t, string(log), "stopping")
	require.Zero(t, p.ExitStatus(t))
}

func newLogFile(t *testing.T) *os.File {
	t.Helper()
	file, err := os.CreateTemp(t.TempDir(), "log")
	require.NoError(t, err)
	t.Cleanup(func() { _ = file.Close() })
	return file
}
