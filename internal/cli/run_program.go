package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
)

// findProgram looks the command up as env would, before the lock is asked for.
func findProgram(words []string) (*exec.Cmd, error) {
	if len(words) > 0 && words[0] == "--" {
		words = words[1:]
	}
	if len(words) == 0 {
		return nil, usageError("there is no command to run; write zklock run NAME -- COMMAND")
	}
	path, err := exec.LookPath(words[0])
	switch {
	case errors.Is(err, exec.ErrDot) && runtime.GOOS != "windows":
		err = nil // The user has put a relative directory in PATH.
	case errors.Is(err, exec.ErrNotFound):
		path, err = searchFurther(words[0])
	case err != nil:
		err = errors.Unwrap(err)
	}
	if err != nil {
		return nil, cannotRun(words[0], err)
	}
	return &exec.Cmd{Path: path, Args: words}, nil
}

// searchFurther covers what exec.LookPath does not: a PATH that is not set, and
// a file in it that is not executable.
func searchFurther(program string) (string, error) {
	dirs, set := os.LookupEnv("PATH")
	if !set {
		dirs = "/bin:/usr/bin"
	}
	for _, dir := range filepath.SplitList(dirs) {
		path := cmp.Or(dir, ".") + string(filepath.Separator) + program
		if info, err := os.Stat(path); err == nil && !info.IsDir() {
			_, err = exec.LookPath(path)
			return path, errors.Unwrap(err)
		}
	}
	return "", exec.ErrNotFound
}

func cannotRun(program string, cause error) error {
	status, advice := exitCannotExecute, ""
	switch {
	case errors.Is(cause, exec.ErrNotFound):
		status, advice = exitNotFound, "; give its path, or use sh -c for a line of shell"
	case errors.Is(cause, fs.ErrNotExist):
		status = exitNotFound
	case errors.Is(cause, fs.ErrPermission):
		advice = "; it may need chmod +x"
	}
	return &exitError{status, fmt.Errorf("cannot run %q: %s%s", program, printable(cause.Error()), advice)}
}
