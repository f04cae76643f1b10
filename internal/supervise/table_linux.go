package supervise

import (
	"os"
	"slices"
	"strconv"
	"strings"
)

// reachCaveat ends the message that a job is being ended.
var reachCaveat = func() string {
	if hasProcessTable() {
		return ""
	}
	return " (without /proc, a process that has left its group is out of reach)"
}()

// hasProcessTable is false if /proc is missing, or has the pids of another namespace.
func hasProcessTable() bool {
	self, _ := os.Readlink("/proc/self")
	return self == strconv.Itoa(os.Getpid())
}

// processTable lists the processes that we may see. It includes zombies, since
// one may have forked a process that came too late for the listing.
func processTable() []process {
	if !hasProcessTable() {
		return nil
	}
	entries, _ := os.ReadDir("/proc")
	var table []process
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			if p, ok := readProcess(pid); ok {
				table = append(table, p)
			}
		}
	}
	return table
}

// readProcess parses "PID (NAME) STATE PARENT GROUP SESSION ...", whose name may
// hold any character.
func readProcess(pid int) (process, bool) {
	const startTimeField = 19
	stat := readProcessFile(pid, "stat")
	opening, closing := strings.IndexByte(stat, '('), strings.LastIndexByte(stat, ')')
	fields := strings.Fields(stat[closing+1:])
	if opening < 0 || closing < opening || len(fields) <= startTimeField {
		return process{}, false
	}
	p := process{processID: processID{pid, fields[startTimeField]}, name: stat[opening+1 : closing]}
	p.parent, _ = strconv.Atoi(fields[1])
	p.group, _ = strconv.Atoi(fields[2])
	p.session, _ = strconv.Atoi(fields[3])
	return p, true
}

// marked reports whether a process was started with all the marks in its environment.
func marked(pid int, marks []string) bool {
	env := strings.Split(readProcessFile(pid, "environ"), "\x00")
	return len(marks) > 0 && !slices.ContainsFunc(marks, func(mark string) bool { return !slices.Contains(env, mark) })
}

// readProcessFile returns nothing for a process that has gone, or is hidden from us.
func readProcessFile(pid int, name string) string {
	data, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/" + name)
	return string(data)
}
