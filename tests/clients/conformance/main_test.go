//go:build clients && unix

package conformance

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"example.com/zklock/tests/harness"
)

const (
	python   = "../../../clients/python/.venv/bin/python"
	nodeMain = "../../../clients/typescript/dist/index.js"
	// javaClassPath is a file that holds the class path.
	javaClassPath = "../../../clients/java/target/adapter.classpath"
)

// program says how to start the adapter for one client.
type program struct {
	name    string
	command []string
	needs   string // a file that must exist
	madeBy  string // the command that makes that file
}

var (
	clients     []program
	naiveClient program

	cluster harness.Cluster
	root    = harness.NewRoot()
	// service is a replica that is never harmed. The tests reach it without a proxy.
	service *harness.Replica
)

func listPrograms(goAdapter string) {
	const pythonTools, nodeTools = "make -C clients/python tools", "make -C clients/typescript tools"
	classPath, _ := os.ReadFile(javaClassPath) // If it is missing, starting the adapter says so.
	// Dozens run at once, so each JVM is a small one.
	java := []string{"java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-Xmx64m", "-cp", strings.TrimSpace(string(classPath)), "Adapter"}
	clients = []program{
		{"go", []string{goAdapter}, goAdapter, "go build"},
		{"python-sync", []string{python, "-B", "adapters/python/with_threads.py"}, python, pythonTools},
		{"python-asyncio", []string{python, "-B", "adapters/python/with_asyncio.py"}, python, pythonTools},
		{"typescript", []string{"node", "adapters/typescript/adapter.mjs"}, nodeMain, nodeTools},
		{"java", java, javaClassPath, "make -C clients/java tools"},
	}
	naiveClient = program{"naive", []string{goAdapter, "-naive"}, goAdapter, "go build"}
}

func TestMain(m *testing.M) {
	os.Exit(harness.Main(harness.EnsembleSpec{Servers: 1}, func(shared harness.Cluster) (err error) {
		// A scenario spends nearly all of its time waiting for a lease to pass.
		if err := flag.Set("test.parallel", "64"); err != nil {
			return err
		}
		dir, err := os.MkdirTemp("", "zklock-conformance-")
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
		goAdapter := filepath.Join(dir, "adapter")
		build := exec.Command("go", "build", "-tags=clients", "-buildvcs=false", "-o", goAdapter, "./adapters/go")
		if output, err := build.CombinedOutput(); err != nil {
			return fmt.Errorf("building the Go adapter: %w\n%s", err, output)
		}
		listPrograms(goAdapter)

		cluster = shared
		ctx, cancel := context.WithTimeout(context.Background(), harness.Patience)
		defer cancel()
		service, err = harness.StartReplica(ctx, shared.Backend, harness.ReplicaSpec{ZooKeeper: harness.Addrs(shared), Root: root})
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, service.Close()) }()
		if err := service.WaitReady(ctx); err != nil {
			return err
		}
		return harness.Run(m)
	}))
}
