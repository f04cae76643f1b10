package ensemble

import "strings"

// A server that loses its quorum replays its log without waiting for the thread that applies
// commits. If the two collide, it may log replayRace and exit with status 0. Its data is whole,
// and a supervisor would start it again. A real hole in the log has the same message, but stops
// the next start with status 1.
const replayRace = "Committed proposal cached out of order"

const maxRestarts = 10

// afterExit starts a server again if it has lost the replay race, and otherwise leaves it for Err.
func (s *Server) afterExit(j *jvm) {
	s.mu.Lock()
	defer s.mu.Unlock()
	j.ended = true
	if s.jvm != j || !j.cmd.ProcessState.Success() || s.restarts == maxRestarts {
		return
	}
	if log, err := s.logEnd(); err == nil && strings.Contains(log, replayRace) {
		s.restarts++
		_ = s.launch() // If that fails, Err reports the exit.
	}
}
