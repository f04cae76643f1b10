//go:build clients

// Package schema_test has Schemathesis compare a real replica with the
// openapi.yaml that it serves. "make clients-test" installs Schemathesis.
package schema_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

var cluster harness.Cluster

func TestMain(m *testing.M) {
	os.Exit(harness.Main(harness.EnsembleSpec{Servers: 1}, func(shared harness.Cluster) error {
		cluster = shared
		return harness.Run(m)
	}))
}

func TestTheReplicaAgreesWithItsSpec(t *testing.T) {
	replica, key := startReplica(t)
	makeHistory(t, replica, key)
	requests := filepath.Join(t.TempDir(), "requests.har")
	output, err := schemathesis(t, key, "http://"+replica.Addr()+"/openapi.yaml", "--report-har-path", requests)
	require.NoError(t, err, output)
	t.Log(output)

	// A run that met only refusals would pass too, and prove little.
	require.Subset(t, outcomes(t, requests), []string{
		"PUT 200", "PUT 400", "PUT 409", "POST 200", "POST 400", "POST 410",
		"DELETE 202", "DELETE 204", "DELETE 400", "DELETE 410", "GET 200", "GET 400",
		"clear 204", "clear 410", "history 200", "history 400", "a recorded hold", "usage 200",
	})
}

// Each lie is about a schema that hooks.py changes or has excuses for.
func TestAWrongSpecIsNoticed(t *testing.T) {
	lies := strings.NewReplacer(
		"minimum: 1\n          maximum: 604800", "minimum: 5\n          maximum: 904800",
		"required: [name, token,", "required: [fence, name, token,",
	)
	wrong := filepath.Join(t.TempDir(), "openapi.yaml")
	require.NoError(t, os.WriteFile(wrong, []byte(lies.Replace(harness.Source(t, "openapi.yaml"))), 0o644))

	replica, key := startReplica(t)
	output, err := schemathesis(t, key, wrong, "--url", "http://"+replica.Addr(),
		"--include-operation-id", "acquireLock", "--phases", "coverage", "--continue-on-failure")
	require.Error(t, err, output)
	require.Contains(t, output, "Schema-valid request rejected")
	require.Contains(t, output, "Schema-violating request accepted")
	require.Contains(t, output, `"fence" is a required property`)
}

func startReplica(t *testing.T) (replica *harness.Replica, key string) {
	t.Helper()
	local, ok := cluster.Backend.(*harness.Local)
	require.True(t, ok, "these tests need the local back end; unset %s", harness.BackendVariable)
	keys := filepath.Join(t.TempDir(), "keys")
	printed, err := exec.CommandContext(harness.Context(t), local.Binary(), "keygen", "--prefix", "*", "--append", keys, "schemathesis").Output()
	require.NoError(t, err)
	replica = cluster.Launch(t, harness.ReplicaSpec{Root: harness.NewRoot(), Flags: []string{"--keys", keys}})
	require.NoError(t, replica.WaitReady(harness.Context(t)))
	key = strings.TrimSpace(string(printed))

	// Only this replica knows the key, so no other service on that port gets fuzzed.
	for sent, want := range map[string]int{key: http.StatusOK, "wrong": http.StatusUnauthorized} {
		answer, err := replica.Do(harness.Context(t), harness.Get("/locks").With("Authorization", "Bearer "+sent))
		require.NoError(t, err)
		require.Equal(t, want, answer.Status, "another service answers at %s", replica.Addr())
	}
	return replica, key
}

// makeHistory gives the lock "remembered" a hold with every field, and one that lasts.
func makeHistory(t *testing.T, replica *harness.Replica, key string) {
	t.Helper()
	const name = "remembered"
	send := func(request harness.Request) harness.Answer {
		return replica.OK(t, request.With("Authorization", "Bearer "+key))
	}
	token := send(harness.Acquire(name, harness.Claim{TTL: time.Hour, BlockOn: "failure"})).Lease.Token
	send(harness.Fail(name, token).Query("reason", "broken"))
	send(harness.Clear(name, token).Query("reason", "repaired"))
	send(harness.Acquire(name, harness.Claim{TTL: time.Hour, History: true}))
}

// schemathesis runs with this directory's settings, and leaves nothing in it.
func schemathesis(t *testing.T, key string, args ...string) (output string, err error) {
	t.Helper()
	program := harness.InCheckout(t, "bin/sdk-tools/venv/bin/schemathesis")
	require.FileExists(t, program, "Schemathesis is missing; run make clients-test")
	dir := t.TempDir()
	for _, name := range []string{"schemathesis.toml", "hooks.py"} {
		text, err := os.ReadFile(name)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), text, 0o644))
	}

	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, append([]string{"run", "--no-color"}, args...)...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "ZKLOCK_API_KEY="+key, "PYTHONHASHSEED=0", "PYTHONUTF8=1", "no_proxy=*")
	printed, err := cmd.CombinedOutput()
	return string(printed), err
}

// outcomes lists each pair of method and status that a run met under /locks/,
// and what it met of clearing, history and usage.
func outcomes(t *testing.T, harFile string) []string {
	t.Helper()
	text, err := os.ReadFile(harFile)
	require.NoError(t, err)
	var har struct {
		Log struct {
			Entries []struct {
				Request  struct{ Method, URL string }
				Response struct {
					Status  int
					Content struct{ Text string }
				}
			}
		}
	}
	require.NoError(t, json.Unmarshal(text, &har))
	counts := map[string]int{}
	for _, entry := range har.Log.Entries {
		kind := entry.Request.Method
		switch url := entry.Request.URL; {
		case strings.Contains(url, "/history/"):
			kind = "history"
			if strings.Contains(entry.Response.Content.Text, `"cleared_at"`) {
				counts["a recorded hold"]++
			}
		case strings.HasSuffix(url, "/usage"):
			kind = "usage"
		case !strings.Contains(url, "/locks/"):
			continue
		case strings.Contains(url, "clear=true"):
			kind = "clear"
		}
		counts[fmt.Sprint(kind, " ", entry.Response.Status)]++
	}
	t.Log(counts)
	return slices.Sorted(maps.Keys(counts))
}
