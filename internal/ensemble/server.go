package ensemble

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
)

const (
	dataDirName = "data"
	logName     = "zookeeper.log"
)

// Server is one member of an ensemble. It keeps its ports and its data across
// restarts, and is safe for concurrent use.
type Server struct {
	id    int
	dir   string
	ports Ports

	mu       sync.Mutex
	config   Config
	jvm      *jvm // nil before Start and after Kill
	frozen   bool
	restarts int // after the replay race
}

// jvm is one run of a server.
type jvm struct {
	cmd   *exec.Cmd
	done  chan struct{} // closed once the process has been reaped
	ended bool          // by itself, and for good; Server.mu guards it
}

// ExitError reports a server that ended without being told to.
type ExitError struct {
	ID      int    // the server's ZooKeeper id
	State   string // such as "exit status 1"
	LogPath string
	LogTail string
}

func (e *ExitError) Error() string {
	if e.LogTail == "" {
		return fmt.Sprintf("ZooKeeper server %d ended (%s) and wrote nothing to %s", e.ID, e.State, e.LogPath)
	}
	return fmt.Sprintf("ZooKeeper server %d ended (%s); %s ends with:\n%s", e.ID, e.State, e.LogPath, e.LogTail)
}

// Addr returns the host and port on which the server takes clients.
func (s *Server) Addr() string { return loopbackAddr(s.ports.Client) }

// Ports returns the ports on which the server listens.
func (s *Server) Ports() Ports { return s.ports }

// DataDir returns ZooKeeper's dataDir, which holds myid and version-2.
func (s *Server) DataDir() string { return filepath.Join(s.dir, dataDirName) }

// LogPath returns the file that receives the JVM's output.
func (s *Server) LogPath() string { return filepath.Join(s.dir, logName) }

// PID returns the JVM's process id, or 0 if it is not running.
func (s *Server) PID() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.running() {
		return 0
	}
	return s.jvm.cmd.Process.Pid
}

// Use chooses the ZooKeeper that the server runs from its next Start on.
func (s *Server) Use(install Install) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.config.Install = install
}

// Start launches the JVM, unless it is running already. It does not wait for
// the server to serve: Ensemble.WaitReady does.
func (s *Server) Start() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running() {
		return nil
	}
	return s.launch()
}

// launch needs s.mu held.
func (s *Server) launch() error {
	log, err := os.OpenFile(s.LogPath(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return fmt.Errorf("open the log of ZooKeeper server %d: %w", s.id, err)
	}
	defer log.Close()

	cmd := exec.Command(s.config.Install.Java, s.config.javaArgs(s.dir)...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = s.dir, log, log
	if runtime.GOOS == "linux" {
		// In the POSIX locale Java cannot open paths that are not ASCII.
		cmd.Env = append(cmd.Environ(), "LC_ALL=C.UTF-8")
	}
	release, err := startGuarded(cmd)
	if err != nil {
		return fmt.Errorf("start ZooKeeper server %d: %w", s.id, err)
	}
	j := &jvm{cmd: cmd, done: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // Err reports the outcome, from cmd.ProcessState
		release()
		close(j.done)
		s.afterExit(j)
	}()
	s.jvm, s.frozen = j, false
	return nil
}

// Kill ends the JVM without warning, frozen or not, and waits until it is gone.
func (s *Server) Kill() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.jvm == nil {
		return
	}
	_ = s.jvm.cmd.Process.Kill() // fails only if it has ended already
	<-s.jvm.done
	s.jvm = nil
}

// Freeze suspends the JVM, as a long pause would: the kernel still accepts
// connections for it, but nothing answers. It is not supported on Windows.
func (s *Server) Freeze() error { return s.setFrozen(true, suspend) }

// Thaw lets a frozen JVM continue.
func (s *Server) Thaw() error { return s.setFrozen(false, resume) }

func (s *Server) setFrozen(frozen bool, apply func(*os.Process) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.running() {
		return fmt.Errorf("ZooKeeper server %d is not running", s.id)
	}
	if err := apply(s.jvm.cmd.Process); err != nil {
		return fmt.Errorf("signal ZooKeeper server %d: %w", s.id, err)
	}
	s.frozen = frozen
	return nil
}

// Err returns an *ExitError if the JVM has ended other than by Kill, and was not started again.
func (s *Server) Err() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.jvm == nil || !s.jvm.ended {
		return nil
	}
	return &ExitError{ID: s.id, State: s.jvm.cmd.ProcessState.String(), LogPath: s.LogPath(), LogTail: s.LogTail()}
}

// awake reports whether the server has been neither killed nor frozen.
func (s *Server) awake() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.jvm != nil && !s.frozen
}

// running needs s.mu held.
func (s *Server) running() bool { return s.jvm != nil && !s.jvm.ended }
