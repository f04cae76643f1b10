package harness

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
)

// BinaryVariable names a zklock binary to test instead of building one.
const BinaryVariable = "ZKLOCK_TEST_BINARY"

// checkoutRoot is the nearest directory, from the working one up, with a go.work.
var checkoutRoot = sync.OnceValues(func() (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for {
		if _, err := os.Stat(filepath.Join(dir, "go.work")); err == nil {
			return dir, nil
		}
		if dir == filepath.Dir(dir) {
			return "", errors.New("no go.work above the working directory; run this inside a zklock checkout")
		}
		dir = filepath.Dir(dir)
	}
})

// buildBinary builds zklock into dir, with the race detector if we have it.
func buildBinary(ctx context.Context, dir string) (string, error) {
	if given := os.Getenv(BinaryVariable); given != "" {
		path, err := exec.LookPath(given)
		if err != nil {
			return "", fmt.Errorf("%s must name an executable, by its absolute path: %w", BinaryVariable, err)
		}
		return path, nil
	}
	root, err := checkoutRoot()
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, "zklock")
	build := exec.CommandContext(ctx, "go", "build", fmt.Sprintf("-race=%t", raceEnabled), "-buildvcs=false", "-o", path, ".")
	build.Dir = root
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building zklock: %w\n%s", err, output)
	}
	return path, nil
}

// dependOnProduct keeps "go test" from reusing a cached pass after the product
// has changed. The suites do not import the product, but the cache also tracks
// the files and variables that a running test looks at.
var dependOnProduct = sync.OnceValue(func() error {
	if given := os.Getenv(BinaryVariable); given != "" {
		_, err := os.Stat(given)
		return err
	}
	root, err := checkoutRoot()
	if err != nil {
		return err
	}
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if err == nil && entry.IsDir() && path != root && strings.HasPrefix(entry.Name(), ".") {
			return fs.SkipDir
		}
		// Opening a directory records the size and time of each of its files.
		return err
	})
})
