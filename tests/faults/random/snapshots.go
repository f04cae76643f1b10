package random

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"

	"example.com/zklock/tests/faults/checker"
	"example.com/zklock/tests/harness"
)

// snapshotSettings make a server begin a snapshot every 500 to 1,000 writes. Compression
// makes the ballast slow to write, and keeps a long run from filling the disk.
var snapshotSettings = map[string]string{"snapCount": "1000", "snapshot.compression.method": "gz"}

const (
	// A server writes siblings in the order of their Java hashes. That of this name is 0,
	// so the ballast comes before the locks.
	ballastRoot  = "/f5a5a608"
	ballastNodes = 32
	ballastBytes = 256 << 10 // in each
)

// addBallast makes a snapshot take a while to reach the locks.
func addBallast(ctx context.Context, e harness.Ensemble) error {
	ctx, cancel := context.WithTimeout(ctx, harness.Patience)
	defer cancel()
	tree, err := harness.OpenTree(ctx, harness.Addrs(e))
	if err != nil {
		return err
	}
	defer tree.Close()
	err = tree.Create(ballastRoot, nil)
	for i := 0; i < ballastNodes && err == nil; i++ {
		err = tree.Create(fmt.Sprint(ballastRoot, "/", i), make([]byte, ballastBytes))
	}
	return err
}

// restartFromSnapshots makes every server replay its log over a snapshot during which
// locks were released and retaken. The servers are killed while the keepers are still
// at work, so that no quiet snapshot can follow.
func restartFromSnapshots(ctx context.Context, r *rig, keepers []*keeper, log *recorder) error {
	ctx, cancel := context.WithTimeout(ctx, 3*harness.Patience)
	defer cancel()
	hurrying, stop := context.WithCancel(ctx)
	var working sync.WaitGroup
	defer working.Wait()
	defer stop()
	for _, k := range keepers {
		working.Go(func() { log.fail(k.hurry(hurrying)) })
	}
	// The first snapshot to end may have begun before the keepers did.
	if err := awaitSnapshots(ctx, harness.Addrs(r.ensemble), 2); err != nil {
		return err
	}

	line := checker.Op{Name: "all servers", Sent: log.now(), Effect: checker.Election}
	defer log.fault("restart-from-snapshots", line)
	var err error
	for _, server := range r.ensemble.Servers() {
		err = errors.Join(err, server.Kill())
	}
	stop()
	for _, server := range r.ensemble.Servers() {
		err = errors.Join(err, server.Start())
	}
	return errors.Join(err, r.waitReady(ctx))
}

// awaitSnapshots returns once each server has finished so many more snapshots.
func awaitSnapshots(ctx context.Context, servers []string, more int) error {
	wanted := map[string]int{}
	return harness.Poll(ctx, func() (err error) {
		for _, server := range servers {
			taken, failed := snapshotsTaken(server)
			if failed != nil {
				return failed
			}
			if wanted[server] == 0 {
				wanted[server] = taken + more
			}
			if taken < wanted[server] {
				err = fmt.Errorf("%s has finished %d snapshots, and %d are needed", server, taken, wanted[server])
			}
		}
		return err
	})
}

// snapshotsTaken counts the snapshots that a server has finished since it started.
func snapshotsTaken(server string) (int, error) {
	report, err := harness.FourLetters(server, "mntr")
	if err != nil {
		return 0, err
	}
	for line := range strings.Lines(report) {
		if count, found := strings.CutPrefix(line, "zk_cnt_snapshottime\t"); found {
			return strconv.Atoi(strings.TrimSpace(count))
		}
	}
	return 0, fmt.Errorf("%s does not count its snapshots: %.100q", server, report)
}
