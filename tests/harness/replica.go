package harness

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Replica is a running replica with a Caller for it.
type Replica struct {
	ReplicaNode
	*Caller
}

// StartReplica launches a replica, and does not wait for it to listen.
func StartReplica(ctx context.Context, backend Backend, spec ReplicaSpec) (*Replica, error) {
	node, err := backend.StartReplica(ctx, spec)
	if err != nil {
		return nil, err
	}
	return withCaller(node)
}

func withCaller(node ReplicaNode) (*Replica, error) {
	caller, err := NewCaller(node.Addr())
	if err != nil {
		return nil, errors.Join(err, node.Kill())
	}
	return &Replica{ReplicaNode: node, Caller: caller}, nil
}

// WaitReady returns once /readyz answers 200.
func (r *Replica) WaitReady(ctx context.Context) error { return r.WaitFor(ctx, "/readyz") }

// Close kills the replica, and reports a race or a panic in its log.
func (r *Replica) Close() error {
	if err := r.Kill(); err != nil {
		return err
	}
	log, err := r.Log()
	if err != nil {
		return err
	}
	return CheckLog(log)
}

// Report shows the end of the log, or the part from its first race or panic, after
// the warnings and errors that came before that.
func (r *Replica) Report() string {
	const shownLines = 80
	log, err := r.Log()
	if err != nil {
		return fmt.Sprintf("the log of replica %s cannot be read: %v", r.Addr(), err)
	}
	lines := strings.Split(strings.TrimSpace(log), "\n")
	from := max(len(lines)-shownLines, 0)
	for i, line := range lines[:from] {
		if CheckLog(line) != nil {
			from = i
			break
		}
	}
	to := min(from+shownLines, len(lines))
	warnings := slices.DeleteFunc(slices.Clone(lines[:from]), func(line string) bool {
		return !strings.Contains(line, `"level":"warn"`) && !strings.Contains(line, `"level":"error"`)
	})
	shown := slices.Concat(warnings[:min(len(warnings), shownLines)], lines[from:to])
	return fmt.Sprintf("the log of replica %s, earlier warnings and then lines %d to %d of %d:\n%s",
		r.Addr(), from+1, to, len(lines), strings.Join(shown, "\n"))
}
