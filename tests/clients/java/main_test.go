//go:build clients && unix

// Package java_test installs the Java artifacts, and builds projects on them
// outside the checkout. The projects are made of the manual's own examples.
// One is a Spring Boot application, which then runs on three JVMs.
package java_test

import (
	"os"
	"testing"

	"example.com/zklock/tests/harness"
)

var cluster harness.Cluster

func TestMain(m *testing.M) {
	os.Exit(harness.Main(harness.EnsembleSpec{Servers: 1}, func(shared harness.Cluster) error {
		cluster = shared
		return harness.Run(m)
	}))
}
