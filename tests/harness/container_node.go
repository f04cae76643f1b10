package harness

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/pkg/stdcopy"
	"github.com/testcontainers/testcontainers-go"
)

// containerNode is a server or a replica in a container. It uses the engine's
// client, since a testcontainers.Container can be neither paused nor signalled.
type containerNode struct {
	engine          *testcontainers.DockerClient
	id, addr        string
	running, frozen atomic.Bool // as far as we have caused it
}

func patiently(do func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	return do(ctx)
}

func (n *containerNode) Addr() string { return n.addr }

func (n *containerNode) awake() bool { return n.running.Load() && !n.frozen.Load() }

func (n *containerNode) Start() error {
	return patiently(func(ctx context.Context) error {
		n.running.Store(true)
		return n.engine.ContainerStart(ctx, n.id, container.StartOptions{})
	})
}

func (n *containerNode) Kill() error {
	return patiently(func(ctx context.Context) error {
		n.running.Store(false)
		n.frozen.Store(false)
		// A conflict means that it has ended already.
		if err := n.engine.ContainerKill(ctx, n.id, "KILL"); err != nil && !cerrdefs.IsConflict(err) {
			return err
		}
		_, err := n.Wait(ctx)
		return err
	})
}

func (n *containerNode) Freeze() error {
	if n.frozen.Swap(true) {
		return nil
	}
	return patiently(func(ctx context.Context) error { return n.engine.ContainerPause(ctx, n.id) })
}

func (n *containerNode) Thaw() error {
	if !n.frozen.Swap(false) {
		return nil
	}
	return patiently(func(ctx context.Context) error { return n.engine.ContainerUnpause(ctx, n.id) })
}

func (n *containerNode) Terminate() error {
	return patiently(func(ctx context.Context) error { return n.engine.ContainerKill(ctx, n.id, "TERM") })
}

func (n *containerNode) Wait(ctx context.Context) (int, error) {
	ended, failed := n.engine.ContainerWait(ctx, n.id, container.WaitConditionNotRunning)
	select {
	case end := <-ended:
		return int(end.StatusCode), nil
	case err := <-failed:
		return 0, fmt.Errorf("waiting for the container at %s to end: %w", n.addr, err)
	}
}

func (n *containerNode) Log() (string, error) {
	var log strings.Builder
	err := patiently(func(ctx context.Context) error {
		stream, err := n.engine.ContainerLogs(ctx, n.id, container.LogsOptions{ShowStdout: true, ShowStderr: true})
		if err != nil {
			return err
		}
		defer stream.Close()
		_, err = stdcopy.StdCopy(&log, &log, stream)
		return err
	})
	return log.String(), err
}

func (n *containerNode) remove() error {
	return patiently(func(ctx context.Context) error {
		n.running.Store(false)
		err := n.engine.ContainerRemove(ctx, n.id, container.RemoveOptions{Force: true, RemoveVolumes: true})
		if cerrdefs.IsNotFound(err) {
			return nil
		}
		return err
	})
}
