//go:build unix

package supervise

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"syscall"
)

// spawn starts the command. Like env and the shells, it takes an executable text
// file with no #! line for a script of sh.
func spawn(cmd Command, sys *syscall.SysProcAttr) (pid int, err error) {
	attr := &syscall.ProcAttr{Env: cmd.Env, Files: []uintptr{0, 1, 2}, Sys: sys}
	pid, err = syscall.ForkExec(cmd.Path, cmd.Args, attr)
	if err == nil {
		return pid, nil
	}
	line := firstLine(cmd.Path)
	switch {
	case errors.Is(err, syscall.ENOEXEC) && bytes.IndexByte(line, 0) >= 0:
		return 0, fmt.Errorf("%w; use a build for this system and processor", err)
	case errors.Is(err, syscall.ENOEXEC):
		return syscall.ForkExec("/bin/sh", append([]string{"/bin/sh", "--", cmd.Path}, cmd.Args[1:]...), attr)
	case errors.Is(err, syscall.ENOENT) && bytes.HasPrefix(line, []byte("#!")):
		return 0, fmt.Errorf("its interpreter: %w; install that, or correct the line %q", err, line)
	}
	return 0, err
}

// firstLine is empty if the file cannot be read.
func firstLine(path string) []byte {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	start := make([]byte, 256)
	n, _ := file.Read(start)
	line, _, _ := bytes.Cut(start[:n], []byte{'\n'})
	return line
}
