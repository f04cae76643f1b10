//go:build unix && !linux

package supervise

// reachCaveat ends the message that a job is being ended.
const reachCaveat = " (on this system, a process that has left its group is out of reach)"

// processTable is empty, since orphans lose their tie to us on these systems.
func processTable() []process { return nil }

func marked(int, []string) bool { return false }
