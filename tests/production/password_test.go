package production_test

import (
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"
	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

// session connects to the suite's ensemble with a password, or with none for "".
func session(t *testing.T, password string) *zk.Conn {
	t.Helper()
	conn, _, err := zk.Connect(harness.Addrs(cluster), 30*time.Second, zk.WithLogger(log.New(io.Discard, "", 0)))
	require.NoError(t, err)
	t.Cleanup(conn.Close)
	harness.Eventually(t, func() error {
		if password != "" {
			return conn.AddAuth("digest", []byte(password))
		}
		_, _, err := conn.Exists("/")
		return err
	})
	return conn
}

// closedNodes returns the nodes from path down, or an error unless insider can read each
// of them and outsider cannot. It passes over the buckets that are empty.
func closedNodes(insider, outsider *zk.Conn, path string) ([]string, error) {
	children, _, err := insider.Children(path)
	if err != nil {
		return nil, fmt.Errorf("listing %s: %w", path, err)
	}
	if isBucket := strings.Count(path, "/") == 3; isBucket && len(children) == 0 {
		return nil, nil
	}
	if _, _, err := outsider.Get(path); !errors.Is(err, zk.ErrNoAuth) {
		return nil, errors.Join(fmt.Errorf("%s is not closed", path), err)
	}
	nodes := []string{path}
	for _, child := range children {
		below, err := closedNodes(insider, outsider, path+"/"+child)
		if err != nil {
			return nil, err
		}
		nodes = append(nodes, below...)
	}
	return nodes, nil
}

// These are the steps in docs/configuration.md, on a tree that began with no password.
func TestHistoryAndBlocksAreBehindThePasswordAndOutlastItsChange(t *testing.T) {
	t.Parallel()
	const before, after = "zklock:before", "zklock:after"
	root, auth := harness.NewRoot(), filepath.Join(t.TempDir(), "auth")
	replica := start(t, root)

	// Each stage leaves a block, and a hold that has yet to end.
	var blocked, working []harness.Answer
	work := func() {
		blocked = append(blocked, replica.OK(t, harness.TakeBlocking(fmt.Sprint("blocked-", len(blocked)))))
		replica.OK(t, failure(blocked[len(blocked)-1]))
		working = append(working, replica.OK(t, harness.TakeBlocking(fmt.Sprint("working-", len(working)))))
		replica.OK(t, replica.OK(t, harness.TakeBlocking("every-stage")).Release())
	}
	restart := func(passwords ...string) {
		write(t, auth, strings.Join(passwords, "\n")+"\n")
		require.NoError(t, replica.Close())
		replica = start(t, root, "--zk-auth-file", auth)
		work()
	}
	protect := func() {
		_, stderr, status := zklock(t, "protect", "--zk", strings.Join(harness.Addrs(cluster), ","), "--zk-root", root, "--zk-auth-file", auth)
		require.Zero(t, status, stderr)
	}
	wantClosed := func(password, shutOut string) {
		t.Helper()
		insider, outsider := session(t, password), session(t, shutOut)
		harness.Eventually(t, func() error { // a replica closes the old nodes once it serves
			history, historyErr := closedNodes(insider, outsider, root+"/history")
			locks, locksErr := closedNodes(insider, outsider, root+"/locks")
			all := strings.Join(append(history, locks...), "\n")
			return errors.Join(historyErr, locksErr, contains(all, "/every-stage/"), contains(all, "/blocked-0/b-"))
		})
	}

	work()
	restart(before)
	wantClosed(before, "")
	restart(before, after)
	protect()
	restart(after)
	protect()
	wantClosed(after, before)

	require.Len(t, replica.Holds(t, "every-stage"), 4)
	for _, grant := range working {
		replica.OK(t, failure(grant))
	}
	for _, grant := range append(blocked, working...) {
		name := grant.Lease.Name
		refusal := replica.Send(t, harness.Take(name)).WantProblem(t, http.StatusConflict, "blocked")
		require.Equal(t, grant.Lease.Token, refusal.Problem.BlockedBy.Token)
		replica.OK(t, clearing(grant))
		holds := replica.Holds(t, name)
		require.Len(t, holds, 1)
		require.Equal(t, []string{"failed", "repaired"}, []string{holds[0].End, holds[0].ClearReason})
		replica.OK(t, harness.Take(name))
	}
}
