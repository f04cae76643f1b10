package scripted_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"testing"
	"time"

	"example.com/zklock/tests/harness"
)

var (
	// A renewal does both.
	createsHolder = harness.Does(harness.OpCreate, "/l-")
	deletesHolder = harness.Does(harness.OpDelete, "/l-")
)

// rig is two replicas on one root, one of them behind a wiretap.
type rig struct {
	root           string
	tap            *harness.Wiretap
	tapped, direct *harness.Replica
	tree           *harness.Tree
}

func newRig(t *testing.T) rig {
	t.Helper()
	t.Parallel()
	r := rig{root: harness.NewRoot(), tap: cluster.Wiretap(t), tree: cluster.Tree(t)}
	r.tapped, r.direct = cluster.Replica(t, r.root, r.tap.Addrs()...), cluster.Replica(t, r.root)
	return r
}

// loseReply sends a request whose write commits, and whose reply from
// ZooKeeper never comes.
func (r rig) loseReply(t *testing.T, write harness.Match, request harness.Request) harness.Answer {
	t.Helper()
	trap := r.tap.DropReply(write)
	answer := r.tapped.Send(t, request)
	harness.Must(t, trap.Wait(harness.Context(t)))
	return answer
}

func (r rig) waitForNoHolder(t *testing.T) {
	t.Helper()
	harness.Eventually(t, func() error {
		if holders := r.tree.Holders(t, r.root); len(holders) > 0 {
			return fmt.Errorf("%s still holds", holders[0].Path)
		}
		return nil
	})
}

func TestAGrantWhoseReplyIsLostLastsOneTTL(t *testing.T) {
	r := newRig(t)
	answer := r.loseReply(t, createsHolder, harness.Acquire("x", harness.Claim{TTL: 4 * time.Second}))
	answer.Want(t, http.StatusOK, http.StatusServiceUnavailable)
	if answer.Status != http.StatusOK {
		r.waitForNoHolder(t)
		answer = r.direct.OK(t, harness.Take("x"))
	} else {
		answer = r.direct.Outwait(t, answer)
	}
	r.direct.OK(t, answer.Release())
	r.tree.WantEmpty(t, r.root)
}

func TestAGrantWhoseReplyIsLostIsRecoveredByItsKey(t *testing.T) {
	r := newRig(t)
	request := harness.Take("x")
	first := r.loseReply(t, createsHolder, request).Want(t, http.StatusOK, http.StatusServiceUnavailable)
	repeat := r.direct.OK(t, request)
	if first.Status == http.StatusOK && first.Lease.Token != repeat.Lease.Token {
		t.Fatalf("one key got two tokens:\n%v\n%v", first, repeat)
	}
	r.tapped.WantHeld(t, repeat.Lease)
	r.direct.OK(t, repeat.Release())
	r.tree.WantEmpty(t, r.root)
}

func TestARenewalWhoseReplyIsLostKeepsTheLease(t *testing.T) {
	r := newRig(t)
	grant := r.tapped.OK(t, harness.Take("x"))
	r.loseReply(t, createsHolder, grant.Renewal()).Want(t, http.StatusOK, http.StatusServiceUnavailable)
	r.direct.WantHeld(t, grant.Lease)
	r.tapped.Settle(t, grant.Renewal()).Want(t, http.StatusOK)
}

func TestAReleaseWhoseReplyIsLostIsNotCalledStale(t *testing.T) {
	r := newRig(t)
	grant := r.tapped.OK(t, harness.Take("x"))
	r.loseReply(t, deletesHolder, grant.Release()).Want(t, http.StatusNoContent, http.StatusServiceUnavailable)
	r.tree.WantEmpty(t, r.root)

	successor := r.direct.OK(t, harness.Take("x"))
	r.tapped.Settle(t, grant.Release()).WantProblem(t, http.StatusGone, "not_holder")
	r.tapped.WantHeld(t, successor.Lease)
}

// A new container numbers its children from 0 again, so only the nonce keeps
// the late delete from naming the next holder.
func TestADelayedReleaseSparesTheNextHolder(t *testing.T) {
	r := newRig(t)
	request := harness.Acquire("x", harness.Claim{TTL: harness.Long})
	grant := r.direct.OK(t, request)
	trap := r.tap.HoldRequest(deletesHolder)
	delayed := r.tapped.Begin(t, grant.Release())
	harness.Must(t, trap.Wait(harness.Context(t)))

	r.direct.Send(t, grant.Release()).Want(t, http.StatusNoContent, http.StatusGone)
	successor := r.direct.OK(t, request)
	trap.Pass()
	delayed().Want(t, http.StatusNoContent, http.StatusGone, http.StatusServiceUnavailable)
	r.tapped.WantHeld(t, successor.Lease)
}

func TestCuttingEveryLinkEndsNoLease(t *testing.T) {
	r := newRig(t)
	grant := r.tapped.OK(t, harness.Take("x"))
	r.tap.Cut()
	r.direct.WantHeld(t, grant.Lease)
	r.tapped.Settle(t, grant.Renewal()).Want(t, http.StatusOK)
	release(t, r.tapped, grant)
}

// hangUp sends a PUT, and hangs up once its holder exists and before the
// replica knows that. The result lets the replica find out.
func (r rig) hangUp(t *testing.T, request harness.Request) (resume func()) {
	t.Helper()
	trap := r.tap.HoldReply(createsHolder)
	ctx, cancel := context.WithCancel(harness.Context(t))
	defer cancel()
	go func() {
		_ = trap.Wait(ctx) // if it never springs, Do says so below
		cancel()
	}()
	if answer, err := r.tapped.Do(ctx, request); !errors.Is(err, context.Canceled) {
		t.Fatalf("the PUT ended before the caller hung up: %v, error %v", answer, err)
	}
	// Nothing shows when the replica has noticed. Its event loop has read the
	// close by the time it has served a few later requests.
	for range 5 {
		r.tapped.OK(t, harness.Get("/healthz"))
		time.Sleep(20 * time.Millisecond)
	}
	return trap.Pass
}

func TestACallerThatHangsUpDuringTheGrantLeavesNoHolder(t *testing.T) {
	r := newRig(t)
	r.hangUp(t, harness.Acquire("x", harness.Claim{TTL: harness.Long}))()
	r.waitForNoHolder(t)
	r.direct.OK(t, harness.Take("x"))
}

func TestUndoingAGrantSparesARepeatThatAdoptedIt(t *testing.T) {
	r := newRig(t)
	request := harness.Acquire("x", harness.Claim{TTL: 4 * time.Second, Key: harness.NewKey()})
	resume := r.hangUp(t, request)
	adopted := r.direct.OK(t, request)
	resume()
	r.direct.Outwait(t, adopted)
}
