package random

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"example.com/zklock/tests/faults/checker"
	"example.com/zklock/tests/harness"
)

// locks is the parent of the buckets.
const locks = root + "/locks"

// write is a kind of multi that a trap can wait for. A batch may be of several kinds.
type write struct {
	kind  string
	match harness.Match
}

var writes = []write{
	{"new holder", harness.Does(harness.OpCreate, "/l-")},
	{"renewal", renews},
	{"release or expiry", func(steps []harness.Op) bool { return harness.Does(harness.OpDelete, "/l-")(steps) && !renews(steps) }},
	{"new waiter", func(steps []harness.Op) bool {
		return harness.Does(harness.OpCreate, "/q/p-")(steps) && !remakes(steps)
	}},
	{"waiter's removal", harness.Does(harness.OpDelete, "/q/p-")},
	{"queued grant", func(steps []harness.Op) bool { return slices.ContainsFunc(steps, raisesCounter) }},
	{"grant chained on another", harness.Does(harness.OpCheck, "/l-")},
	{"hand-over", handsOver},
	{"note to go first", harness.Does(harness.OpCreate, "/q/_first-")},
	{"note to pause", harness.Does(harness.OpCreate, "/_pause-")},
	{"waiter made again", remakes},
	{"takeover of a place", harness.Does(harness.OpSetData, "/q/p-")},
	{"open entry", harness.Does(harness.OpCreate, "/_entry-")},
	{"closed entry", harness.Does(harness.OpCreate, "/history/")},
	{"entry that may block", harness.Does(harness.OpCreate, "/b-")},
	{"blocking end", harness.Does(harness.OpSetData, "/b-")},
	{"clearing or harmless end", harness.Does(harness.OpDelete, "/b-")},
	{"revocation or finish", harness.Does(harness.OpSetData, "/l-")},
	{"keyed release", harness.Does(harness.OpCreate, "/~")},
	{"barrier", func(steps []harness.Op) bool { return len(steps) == 1 }},
	{"raised cutoff", func(steps []harness.Op) bool { return steps[0].Code == harness.OpSetData }},
}

// lasting leaves out each node that is created only to be deleted by the next step. A
// holder is written as create, delete, create, which would otherwise look like a renewal.
func lasting(steps []harness.Op) (kept []harness.Op) {
	for _, step := range steps {
		last := len(kept) - 1
		if step.Code == harness.OpDelete && last >= 0 && kept[last] == (harness.Op{Code: harness.OpCreate, Path: step.Path}) {
			kept = kept[:last]
		} else {
			kept = append(kept, step)
		}
	}
	return kept
}

func renews(steps []harness.Op) bool    { return endsHolderAfter(steps, harness.OpCreate, "/l-") }
func handsOver(steps []harness.Op) bool { return endsHolderAfter(steps, harness.OpDelete, "/q/p-") }

// endsHolderAfter looks for a step on one kind of a lock's nodes that is followed by the
// deletion of a holder of that lock.
func endsHolderAfter(steps []harness.Op, code harness.Opcode, kind string) bool {
	for i, step := range steps[1:] {
		dir, _, isKind := strings.Cut(steps[i].Path, kind)
		if isKind && steps[i].Code == code && step.Code == harness.OpDelete && strings.HasPrefix(step.Path, dir+"/l-") {
			return true
		}
	}
	return false
}

// remakes looks for a waiter that is deleted and then created again.
func remakes(steps []harness.Op) bool {
	for i, step := range steps[1:] {
		if steps[i].Code == harness.OpDelete && step.Code == harness.OpCreate && step.Path == steps[i].Path {
			return true
		}
	}
	return false
}

// raisesCounter reports whether a step changes the data of a lock's container.
func raisesCounter(step harness.Op) bool {
	return step.Code == harness.OpSetData && path.Dir(path.Dir(step.Path)) == locks
}

// hasCutoff reports whether a multi begins as a replica's writes to locks do: it checks
// the version of a bucket, or raises it after a lost reply.
func hasCutoff(steps []harness.Op) bool {
	return len(steps) > 0 && path.Dir(steps[0].Path) == locks && slices.Contains([]harness.Opcode{harness.OpCheck, harness.OpSetData}, steps[0].Code)
}

// linkLane has the faults of the network between a replica and ZooKeeper.
func linkLane(taps map[int]*harness.Wiretap, log *recorder) *lane {
	const maxHold = 1500 * time.Millisecond
	return &lane{rest: 400 * time.Millisecond, faults: []fault{
		trapWrites("drop-zk-replies", taps, (*harness.Wiretap).DropReply, 0, log),
		trapWrites("delay-zk-replies", taps, (*harness.Wiretap).HoldReply, maxHold, log),
		trapWrites("delay-zk-requests", taps, (*harness.Wiretap).HoldRequest, maxHold, log),
	}}
}

type arming func(*harness.Wiretap, harness.Match) *harness.Trap

// trapWrites catches one tapped replica's writes to locks, several a second,
// and holds each for up to maxHold. It lasts until it has caught at least one.
func trapWrites(kind string, taps map[int]*harness.Wiretap, arm arming, maxHold time.Duration, log *recorder) fault {
	return fault{kind, func(ctx context.Context, random *rand.Rand, lasts time.Duration) (checker.Op, error) {
		tapped := slices.Sorted(maps.Keys(taps))[random.IntN(len(taps))]
		var passing sync.WaitGroup
		defer passing.Wait()
		var caught atomic.Int64
		for end := time.Now().Add(lasts); (caught.Load() == 0 || time.Now().Before(end)) && ctx.Err() == nil; {
			armed, disarm := context.WithTimeout(ctx, 300*time.Millisecond)
			wanted := writes[random.IntN(len(writes))]
			trap := arm(taps[tapped], func(steps []harness.Op) bool {
				if armed.Err() != nil || !hasCutoff(steps) || !wanted.match(lasting(steps)) {
					return false
				}
				caught.Add(1)
				log.trap(wanted.kind)
				return true
			})
			_ = trap.Wait(armed) // there may be no such write for now
			disarm()
			hold := between(random, 0, maxHold)
			passing.Go(func() {
				time.Sleep(hold)
				trap.Pass()
			})
			sleep(ctx, 100*time.Millisecond)
		}
		return checker.Op{Name: fmt.Sprintf("replica %d, %d caught", tapped, caught.Load()), Replica: tapped}, ctx.Err()
	}}
}
