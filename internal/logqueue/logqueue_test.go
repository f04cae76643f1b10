package logqueue

import (
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

// disk takes bytes while it has room.
type disk struct {
	mu   sync.Mutex
	room int
	text string
}

func (d *disk) Write(p []byte) (n int, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if n = min(len(p), d.room); n < len(p) {
		err = syscall.ENOSPC
	}
	d.room -= n
	d.text += string(p[:n])
	return n, err
}

func TestADiskThatFillsInMidLineSpoilsNoOtherLine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const audit, other = `{"level":"info","event":"grant"}` + "\n", `{"level":"info","owner":",\"event\":\""}` + "\n"
		d := &disk{room: len(audit) + 5}
		q := New(d, nil)
		defer q.Close(time.Second)
		for _, line := range []string{audit, audit, other} {
			_, _ = q.Write([]byte(line))
		}
		time.Sleep(3 * reportInterval)
		synctest.Wait()
		require.Equal(t, Losses{Lines: 2, AuditLines: 1}, q.Lost())

		d.mu.Lock()
		d.room = 1 << 20
		d.mu.Unlock()
		time.Sleep(3 * reportInterval)
		synctest.Wait()
		lines := strings.SplitAfter(d.text, "\n")
		require.Len(t, lines, 4, "the report comes once, with no other line to prompt it")
		require.Equal(t, []string{audit, audit[:5] + "\n"}, lines[:2])
		require.Contains(t, lines[2], `"lost_lines":2,"lost_audit_lines":1`)
	})
}
