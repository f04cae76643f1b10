package harness

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

const (
	// BackendVariable chooses the back end: "local", the default, or "containers".
	BackendVariable = "ZKLOCK_TEST_BACKEND"
	// RunLabel marks what a test run makes in the container engine.
	RunLabel = "zklock.test.run"
)

// OnContainers reports whether BackendVariable asks for containers.
func OnContainers() bool { return os.Getenv(BackendVariable) == "containers" }

// NewBackend makes the back end that BackendVariable chooses.
func NewBackend(ctx context.Context) (Backend, error) {
	switch name := os.Getenv(BackendVariable); name {
	case "", "local":
		return NewLocal(ctx)
	case "containers":
		return NewContainers(ctx)
	default:
		return nil, fmt.Errorf("%s is %q; give local or containers", BackendVariable, name)
	}
}

// EngineRun is one process's use of the container engine. Whatever has its Name
// as RunLabel or as Compose project is removed when the process ends, however
// it ends.
type EngineRun struct {
	Name string
	Root string // of the checkout

	ZooKeeperImage, GoImage, ReplicaImage string
	// SnapshotSync is "true" if ZooKeeperImage needs forceSnapshotSync, and else "false".
	SnapshotSync string

	// Close removes it all now.
	Close func() error
}

// NewEngineRun gets the images, with zklock's built from this checkout.
func NewEngineRun(ctx context.Context) (*EngineRun, error) {
	root, err := checkoutRoot()
	if err != nil {
		return nil, err
	}
	run := &EngineRun{Root: root}
	if err := run.getImages(ctx); err != nil {
		return nil, err
	}
	if err := run.startReaper(); err != nil {
		return nil, fmt.Errorf("starting scripts/reap-containers.sh: %w", err)
	}
	return run, nil
}

func (r *EngineRun) getImages(ctx context.Context) error {
	var said bytes.Buffer
	script := exec.CommandContext(ctx, filepath.Join(r.Root, "scripts", "test-images.sh"))
	script.Stderr, script.WaitDelay = &said, Patience
	out, err := script.Output()
	if err != nil {
		return fmt.Errorf("scripts/test-images.sh: %w\n%s", err, &said)
	}
	names := map[string]string{}
	for _, line := range strings.Fields(string(out)) {
		variable, name, _ := strings.Cut(line, "=")
		names[variable] = name
	}
	r.ZooKeeperImage, r.GoImage, r.ReplicaImage = names["ZOOKEEPER_IMAGE"], names["GO_IMAGE"], names["ZKLOCK_IMAGE"]
	r.SnapshotSync = names["ZOOKEEPER_SNAPSHOT_SYNC"]
	return nil
}

func (r *EngineRun) startReaper() error {
	var said bytes.Buffer
	reaper := exec.Command(filepath.Join(r.Root, "scripts", "reap-containers.sh"))
	reaper.Stderr = &said
	lifeline, err := reaper.StdinPipe()
	if err != nil {
		return err
	}
	out, err := reaper.StdoutPipe()
	if err != nil {
		return err
	}
	if err := reaper.Start(); err != nil {
		return err
	}
	r.Close = func() error {
		if err := errors.Join(lifeline.Close(), reaper.Wait()); err != nil {
			return fmt.Errorf("removing the containers of %s: %w\n%s", r.Name, err, &said)
		}
		return nil
	}
	name, err := bufio.NewReader(out).ReadString('\n')
	if err != nil {
		return errors.Join(err, r.Close())
	}
	r.Name = strings.TrimSpace(name)
	return nil
}
