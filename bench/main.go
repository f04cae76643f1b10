// Command bench measures zklock on a local three-server ensemble, beside a
// three-member etcd, and prints Markdown. It is a module of its own to keep
// etcd out of zklock's dependencies. It needs Linux.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"syscall"
	"time"

	"github.com/alecthomas/kong"
	"go.etcd.io/etcd/server/v3/etcdmain"
)

// etcdCommand as the first argument makes this program an etcd member.
const etcdCommand = "etcd-member"

type options struct {
	Only []string `default:"${parts}" enum:"${parts}" help:"Parts to run, of ${parts}. etcd adds the comparisons to saturate and hot."`

	Zklock     string `default:"bin/zklock" type:"existingfile" help:"The binary to measure."`
	Dir        string `placeholder:"DIR" help:"Where to put the servers' data, on the disk to be measured. The default is TMPDIR."`
	JVMFlags   string `name:"jvm-flags" default:"-XX:TieredStopAtLevel=4 -Xms512m -Xmx512m -Dzookeeper.nio.numWorkerThreads=0 -Dzookeeper.commitProcessor.numWorkerThreads=0 -Dzookeeper.commitProcessor.maxCommitBatchSize=64" help:"Flags for ZooKeeper's JVMs, separated by spaces."`
	ServeFlags string `help:"More flags for zklock serve, separated by spaces."`

	Warm    time.Duration `default:"30s" help:"Unmeasured load on zklock at the start."`
	Rounds  int           `default:"3" help:"Number of interleaved rounds."`
	Round   time.Duration `default:"8s" help:"Length of each workload in a round."`
	Clients int           `default:"64" help:"Clients in saturate, renew and hold."`

	IdempotencyKeys bool `help:"Send an Idempotency-Key with each acquire."`

	MissionRate     int           `default:"1000" help:"Jobs a second."`
	MissionDuration time.Duration `default:"60s" help:"Length of mission."`
	FloodRate       int           `help:"Acquires a second. The default is three times the saturating rate."`
	FloodDuration   time.Duration `default:"30s" help:"Length of flood."`
	FloodLeases     int           `default:"500" help:"Holders that renew during the flood."`
	HoldLeases      int           `default:"20000" help:"Leases to hold."`
	HoldRate        int           `default:"500" help:"Leases taken a second."`
	HoldTTL         time.Duration `name:"hold-ttl" default:"60s" help:"Length of each lease."`
	HoldDuration    time.Duration `default:"60s" help:"How long all the leases are kept."`
	HoldSample      int           `default:"2000" help:"Locks whose expiry is watched."`
	HoldNoRenew     bool          `help:"Abandon each lease as soon as it is granted."`
	Soak            bool          `help:"Keep the leases for 10 minutes."`
}

func (o *options) wants(part string) bool { return slices.Contains(o.Only, part) }

// Validate catches before the servers start what would fail minutes later.
func (o *options) Validate() error {
	if o.Rounds < 1 || o.Round < time.Second || o.Warm < 0 {
		return errors.New("give --rounds 1 or more, --round 1s or more, and --warm 0 or more")
	}
	if !slices.ContainsFunc(o.Only, func(part string) bool { return part != "etcd" }) {
		return errors.New("--only names no workload; try --only saturate,etcd")
	}
	return errors.Join(o.mission().WithDefaults().Validate(), o.flood().WithDefaults().Validate(), o.hold().WithDefaults().Validate())
}

func main() {
	if len(os.Args) > 1 && os.Args[1] == etcdCommand {
		etcdmain.Main(os.Args[1:])
		return
	}
	// Children get their death signal when the thread that started them ends,
	// so this goroutine, which starts them all, keeps its thread.
	runtime.LockOSThread()
	var opts options
	kong.Parse(&opts, kong.Name("bench"), kong.Vars{"parts": "saturate,elsewhere,renew,hot,etcd,mission,flood,hold"})
	log.SetFlags(log.Ltime)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	err := run(ctx, &opts)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, opts *options) error {
	l := &lab{options: opts}
	defer l.close()
	if err := l.start(ctx); err != nil {
		return err
	}
	fmt.Printf("%d cores, %s, %s. JVM flags: `%s`.\n", runtime.NumCPU(), cpuModel(), runtime.Version(), opts.JVMFlags)
	if err := l.warm(ctx); err != nil {
		return err
	}
	if err := l.compare(ctx); err != nil {
		return err
	}
	for _, part := range []struct {
		name string
		run  func(context.Context) error
	}{{"mission", l.runMission}, {"flood", l.runFlood}, {"hold", l.runHold}} {
		if opts.wants(part.name) {
			if err := part.run(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}
