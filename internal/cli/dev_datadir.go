package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"

	"github.com/gofrs/flock"
)

// lockDataDir creates dir, or the default directory, and keeps any other zklock dev
// out of it until unlock is called.
func lockDataDir(dir string, servers int) (path string, unlock func(), err error) {
	if dir == "" {
		if dir, err = defaultDataDir(); err != nil {
			return "", nil, fmt.Errorf("there is no default data directory (%w); give --data-dir", err)
		}
	}
	if dir, err = filepath.Abs(dir); err == nil {
		err = os.MkdirAll(dir, 0o700)
	}
	guard, locked := flock.New(filepath.Join(dir, "lock")), false
	if err == nil {
		locked, err = guard.TryLock()
	}
	if err != nil {
		return "", nil, fmt.Errorf("%w; give a directory that you can write to with --data-dir", err)
	}
	if !locked {
		return "", nil, fmt.Errorf("%s is in use by another `zklock dev`; stop that one, or give another --data-dir", dir)
	}
	unlock = func() { _ = guard.Unlock() }
	if err := checkEnsembleSize(dir, servers); err != nil {
		unlock()
		return "", nil, err
	}
	return dir, unlock, nil
}

// checkEnsembleSize keeps an ensemble at its first size. New, empty servers could
// outvote the servers that have the data, and tokens would start again.
func checkEnsembleSize(dir string, servers int) error {
	file := filepath.Join(dir, "servers")
	text, err := os.ReadFile(file)
	recorded := strings.TrimSpace(string(text))
	switch {
	case errors.Is(err, fs.ErrNotExist), err == nil && recorded == "":
		return os.WriteFile(file, []byte(strconv.Itoa(servers)+"\n"), 0o600)
	case err == nil && recorded != strconv.Itoa(servers):
		return fmt.Errorf("%s belongs to an ensemble of another size; pass --servers %s, or give another --data-dir", dir, recorded)
	}
	return err
}

func defaultDataDir() (string, error) {
	base := os.Getenv("XDG_STATE_HOME")
	var err error
	switch {
	case filepath.IsAbs(base):
	case runtime.GOOS == "windows":
		base, err = os.UserCacheDir() // %LocalAppData%, which does not roam
	case runtime.GOOS == "darwin":
		base, err = os.UserConfigDir()
	default:
		base, err = os.UserHomeDir()
		base = filepath.Join(base, ".local", "state")
	}
	return filepath.Join(base, "zklock", "dev"), err
}
