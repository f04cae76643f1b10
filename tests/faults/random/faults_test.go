//go:build unix

package random

import (
	"cmp"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

var (
	seed      = flag.Uint64("seed", 0, "seed of the schedule and the workload; 0 picks one")
	duration  = flag.Duration("duration", 0, "length of each run; 0 is 100s on 3 servers, and 60s on 5")
	servers   = flag.Int("servers", 0, "3 or 5; 0 runs one, and then the other")
	callers   = flag.Int("callers", 40, "clients that never pause")
	minOps    = flag.Int("min-ops", 0, "fewest definite answers in each run; 0 is 20 for each second")
	minFaults = flag.Int("min-faults", 0, "fewest faults in each run; 0 is one for each 5 seconds of bursts")
	noQuiet   = flag.Bool("no-quiet", false, "leave out the quiet periods, for replicas that the race detector slows")
	keep      = flag.Bool("keep", false, "save the history of a run that passes, too")
	saveIn    = flag.String("save-in", "../../../artifacts", "directory for the histories that are saved")
)

func newBackend(t testing.TB) *harness.Local {
	t.Helper()
	// Left alone, the leader looks for empty containers once a minute.
	t.Setenv("JAVA_TOOL_OPTIONS", os.Getenv("JAVA_TOOL_OPTIONS")+" -Dznode.container.checkIntervalMs=1000")
	backend, err := harness.NewLocal(t.Context())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, backend.Close()) })
	return backend
}

// runs lists the runs that the flags ask for.
func runs() []Config {
	three, five := Config{Servers: 3, Duration: 100 * time.Second}, Config{Servers: 5, Duration: 60 * time.Second}
	switch *servers {
	case 3:
		return []Config{three}
	case 5:
		return []Config{five}
	}
	return []Config{three, five}
}

func TestFaults(t *testing.T) {
	require.Contains(t, []int{0, 3, 5}, *servers, "-servers must be 3 or 5")
	require.GreaterOrEqual(t, *duration, time.Duration(0), "-duration must not be negative")
	require.True(t, *callers >= 10 && *callers <= 2000, "-callers must be from 10 to 2000")
	backend := newBackend(t)
	for _, cfg := range runs() {
		cfg.Callers = *callers
		cfg.NoQuiet = *noQuiet
		cfg.Seed = cmp.Or(*seed, 1+rand.Uint64N(1e9))
		cfg.Duration = cmp.Or(*duration, cfg.Duration)
		cfg.MinAnswers = cmp.Or(*minOps, 20*int(cfg.Duration.Seconds()))
		cfg.MinFaults = cmp.Or(*minFaults, int(cfg.timeInBursts().Seconds())/5)
		cfg.EveryKind = cfg.Duration >= 100*time.Second
		cfg.Progress = os.Stdout
		t.Run(fmt.Sprint(cfg.Servers, "servers"), func(t *testing.T) {
			fmt.Printf("Seed %d on %d servers for %v\n", cfg.Seed, cfg.Servers, cfg.Duration)
			result, err := Run(t.Context(), backend, cfg)
			require.NoError(t, err)
			fmt.Print(result.Summary())
			if result.Failed() || *keep {
				artifacts, err := filepath.Abs(*saveIn)
				require.NoError(t, err)
				dir, err := result.Save(artifacts)
				require.NoError(t, err)
				fmt.Println("Saved in", dir)
			}
			require.False(t, result.Failed(), "see the summary above")
		})
	}
}
