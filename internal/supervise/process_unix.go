//go:build unix

package supervise

import (
	"fmt"
	"strings"
)

// namedProcesses is how many processes a message names.
const namedProcesses = 5

// processID tells a process from a later one that has the same pid.
type processID struct {
	pid     int
	started string
}

// process is a row of the system's process table.
type process struct {
	processID
	name                   string
	parent, group, session int
}

// withDescendants returns the rows that isRoot picks, and all their descendants.
func withDescendants(table []process, isRoot func(process) bool) []process {
	var found []process
	children := map[int][]process{}
	for _, p := range table {
		if isRoot(p) {
			found = append(found, p)
		} else {
			children[p.parent] = append(children[p.parent], p)
		}
	}
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i].pid]...)
		delete(children, found[i].pid)
	}
	return found
}

func describeProcesses(processes []process) string {
	var names []string
	for _, p := range processes[:min(len(processes), namedProcesses)] {
		names = append(names, fmt.Sprintf("%s (pid %d)", p.name, p.pid))
	}
	if more := len(processes) - len(names); more > 0 {
		names = append(names, fmt.Sprintf("%d more", more))
	}
	return strings.Join(names, ", ")
}
