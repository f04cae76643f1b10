//go:build unix

package cli_test

import (
	"errors"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"example.com/zklock/tests/harness"
)

// TestTranscripts gives each script in testdata an empty service, with a gateway
// at $GATEWAY and nothing at $DOWN, and three more commands:
//
//	exits STATUS PROGRAM ARG...  runs a program, which must exit with STATUS
//	capture VARIABLE             keeps the last standard output
//	await FILE TEXT              waits for the file to contain TEXT
func TestTranscripts(t *testing.T) {
	t.Parallel()
	down := cluster.Replica(t, harness.NewRoot())
	harness.Must(t, down.Kill())
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			service := cluster.Replica(t, harness.NewRoot())
			env.Vars = append(env.Vars, environment(t, service)...)
			env.Setenv("GATEWAY", startGateway(t, service.Addr(), env.WorkDir))
			env.Setenv("DOWN", "http://"+down.Addr())
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": func(ts *testscript.TestScript, _ bool, args []string) {
				exit, ok := errors.AsType[*exec.ExitError](ts.Exec(args[1], args[2:]...))
				if !ok || strconv.Itoa(exit.ExitCode()) != args[0] {
					ts.Fatalf("want exit status %s, got %v", args[0], exit)
				}
			},
			"capture": func(ts *testscript.TestScript, _ bool, args []string) {
				ts.Setenv(args[0], strings.TrimSpace(ts.ReadFile("stdout")))
			},
			"await": func(ts *testscript.TestScript, _ bool, args []string) {
				ts.Check(harness.Poll(harness.Context(t), func() error {
					if text := ts.ReadFile(args[0]); !strings.Contains(text, args[1]) {
						return errors.New(args[0] + " has " + strconv.Quote(text))
					}
					return nil
				}))
			},
		},
	})
}
