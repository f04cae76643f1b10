// Command zklock is a lock service with leases and fencing tokens, over HTTP
// and JSON, on a ZooKeeper ensemble.
package main

import (
	_ "embed"
	"os"

	"example.com/zklock/internal/cli"
)

//go:embed openapi.yaml
var spec []byte

// version is set by the linker in release builds.
var version string

func main() {
	app := &cli.App{Spec: spec, Version: version, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}
	os.Exit(app.Main(os.Args[1:]))
}
