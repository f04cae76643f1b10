package harness

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/go-connections/nat"
	"github.com/testcontainers/testcontainers-go"
	"github.com/testcontainers/testcontainers-go/network"

	"example.com/zklock/internal/ensemble"
)

// Containers is the Backend that runs each server and each replica in a
// container, through testcontainers-go. The replicas run the Dockerfile's image.
//
// They share a private network, find each other by name, and publish a port on
// 127.0.0.1. Those that must reach a listener of the test's own, a Wiretap or a
// Partitionable ensemble's relays, join the host's network instead.
type Containers struct {
	run     *EngineRun
	engine  *testcontainers.DockerClient
	network string
	serial  atomic.Int64

	mu     sync.Mutex
	inside map[string]string // a server's published address, to that on the network
}

// NewContainers gets the images and makes a network. One is enough for a process.
func NewContainers(ctx context.Context) (*Containers, error) {
	if os.Getenv(BinaryVariable) != "" {
		return nil, fmt.Errorf("containers run the Dockerfile's image, so unset %s or %s", BinaryVariable, BackendVariable)
	}
	// EngineRun does Ryuk's job, and needs no registry for it.
	if err := os.Setenv("TESTCONTAINERS_RYUK_DISABLED", "true"); err != nil {
		return nil, err
	}
	run, err := NewEngineRun(ctx)
	if err != nil {
		return nil, err
	}
	c := &Containers{run: run, inside: map[string]string{}}
	if c.engine, err = testcontainers.NewDockerClientWithOpts(ctx); err != nil {
		return nil, errors.Join(err, run.Close())
	}
	private, err := network.New(ctx, network.WithLabels(map[string]string{RunLabel: run.Name}))
	if err != nil {
		return nil, errors.Join(err, c.Close())
	}
	c.network = private.Name
	return c, nil
}

// Close removes the network, and every container and volume.
func (c *Containers) Close() error { return errors.Join(c.engine.Close(), c.run.Close()) }

func (c *Containers) newName(kind string) string {
	return fmt.Sprintf("%s-%s%d", c.run.Name, kind, c.serial.Add(1))
}

// placement says where a container listens.
type placement struct {
	port  int // on the host's 127.0.0.1
	inner int // on the private network; 0 puts the container on the host's
}

func (c *Containers) start(ctx context.Context, request testcontainers.ContainerRequest, at placement) (*containerNode, error) {
	request.Labels = map[string]string{RunLabel: c.run.Name}
	request.HostConfigModifier = func(host *container.HostConfig) { host.NetworkMode = "host" }
	if at.inner != 0 {
		// A port of the engine's choosing would change at each restart.
		inner := nat.Port(strconv.Itoa(at.inner) + "/tcp")
		request.ExposedPorts = []string{loopback(at.port) + ":" + string(inner)}
		request.Networks = []string{c.network}
		request.HostConfigModifier = func(host *container.HostConfig) { host.NetworkMode = container.NetworkMode(c.network) }
	}
	made, err := testcontainers.GenericContainer(ctx, testcontainers.GenericContainerRequest{ContainerRequest: request})
	if err != nil {
		return nil, fmt.Errorf("creating %s: %w", request.Name, err)
	}
	node := &containerNode{engine: c.engine, id: made.GetContainerID(), addr: loopback(at.port)}
	if err := node.Start(); err != nil {
		return nil, errors.Join(fmt.Errorf("starting %s: %w", request.Name, err), node.remove())
	}
	return node, nil
}

// StartReplica implements Backend.
func (c *Containers) StartReplica(ctx context.Context, spec ReplicaSpec) (ReplicaNode, error) {
	if spec.Setup != "" || spec.Stderr != nil {
		return nil, errors.New("a replica in a container has no Setup or Stderr")
	}
	port, err := ensemble.FreePort()
	if err != nil {
		return nil, err
	}
	request := testcontainers.ContainerRequest{
		Name:  c.newName("replica"),
		Image: c.run.ReplicaImage,
		Env:   map[string]string{"ZKLOCK_INIT": "true", "ZKLOCK_ZK_SNAPSHOT_SYNC": c.run.SnapshotSync},
		ConfigModifier: func(config *container.Config) {
			config.Healthcheck = &container.HealthConfig{Test: []string{"NONE"}} // tests count requests
		},
	}
	at, listen, servers := placement{port: port}, loopback(port), spec.ZooKeeper
	if names, ok := c.onNetwork(servers); ok {
		at.inner, listen, servers = 8080, ":8080", names
		request.Env["ZKLOCK_ALLOW_ANONYMOUS"] = "true"
	}
	request.Cmd = append([]string{
		"serve", "--listen", listen, "--zk", strings.Join(servers, ","), "--zk-root", spec.Root,
	}, spec.Flags...)
	node, err := c.start(ctx, request, at)
	if err != nil {
		return nil, err
	}
	return node, nil
}

// onNetwork translates addresses, if each is a server's on the private network.
func (c *Containers) onNetwork(addrs []string) (names []string, ok bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, addr := range addrs {
		name, ok := c.inside[addr]
		if !ok {
			return nil, false
		}
		names = append(names, name)
	}
	return names, true
}
