package outage_test

import (
	"context"
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	h "example.com/zklock/tests/harness"
)

// tapped is two replicas on a root of their own, one of them behind a wiretap.
type tapped struct {
	*h.Wiretap
	root           string
	replica, other *h.Replica
}

func newTapped(t *testing.T, flags ...string) tapped {
	cluster.Roles(t)
	s := tapped{Wiretap: cluster.Wiretap(t), root: h.NewRoot()}
	s.replica = cluster.Launch(t, h.ReplicaSpec{Root: s.root, ZooKeeper: s.Addrs(), Flags: flags})
	s.other = cluster.Replica(t, s.root)
	h.Must(t, s.replica.WaitReady(h.Context(t)))
	return s
}

func sprung(t *testing.T, trap *h.Trap) { t.Helper(); h.Must(t, trap.Wait(h.Context(t))) }

func TestALostReplyToAGrantIsSettled(t *testing.T) {
	t.Parallel()
	s := newTapped(t)
	trap := s.DropReply(h.Does(h.OpCreate, "/x/h-"))
	grant := s.replica.OK(t, h.Acquire("x", h.Claim{TTL: long}))
	sprung(t, trap)
	s.other.WantHeld(t, grant.Lease)
	s.other.OK(t, grant.Renewal())
	s.other.OK(t, grant.Release())
	cluster.Tree(t).WantEmpty(t, s.root)
}

func TestAGrantThatArrivesLateChangesNothing(t *testing.T) {
	t.Parallel()
	s := newTapped(t, "--request-timeout", "20s")
	trap := s.HoldRequest(h.Does(h.OpCreate, "/x/h-"))
	grant := s.replica.OK(t, h.Acquire("x", h.Claim{TTL: long}))
	sprung(t, trap)
	s.replica.OK(t, grant.Release())
	trap.Pass()
	for range 10 {
		s.other.WantFree(t, "x")
	}
}

func TestALostReplyToARenewalIsRepeated(t *testing.T) {
	t.Parallel()
	s := newTapped(t)
	grant := take(t, s.other, "x", long)
	trap := s.DropReply(h.Does(h.OpSetData, "/x/h-"))
	s.replica.OK(t, grant.Renewal())
	sprung(t, trap)
}

func TestALostReplyToAReleaseIsNeverA410(t *testing.T) {
	t.Parallel()
	s := newTapped(t)
	grant := take(t, s.other, "x", long)
	trap := s.DropReply(h.Does(h.OpDelete, "/x/h-"))
	s.replica.Send(t, grant.Release()).Want(t, http.StatusNoContent, http.StatusServiceUnavailable)
	sprung(t, trap)
	cluster.Tree(t).WantEmpty(t, s.root)
}

// The next holder's container counts from 0 again, so only the nonce tells the
// two nodes apart.
func TestALateDeleteMissesTheNextHolder(t *testing.T) {
	t.Parallel()
	s := newTapped(t)
	first := s.other.OK(t, h.Acquire("x", h.Claim{TTL: long}))
	trap := s.HoldRequest(h.Does(h.OpDelete, "/x/h-"))
	late := s.replica.Begin(t, first.Release())
	sprung(t, trap)
	s.other.Send(t, first.Release()).Want(t, http.StatusNoContent, http.StatusGone)
	second := s.other.OK(t, first.Request)
	trap.Pass()
	late()
	s.other.WantHeld(t, second.Lease)
}

// hangUpDuringGrant leaves the grant stored, its caller gone, and its reply held.
func hangUpDuringGrant(t *testing.T, s tapped, request h.Request) *h.Trap {
	trap := s.HoldReply(h.Does(h.OpCreate, "/x/h-"))
	ctx, hangUp := context.WithCancel(t.Context())
	defer hangUp()
	done := make(chan error)
	go func() {
		_, err := s.replica.Do(ctx, request)
		done <- err
	}()
	sprung(t, trap)
	hangUp()
	require.ErrorIs(t, <-done, context.Canceled)
	return trap
}

func TestAGrantIsUndoneIfItsCallerHangsUp(t *testing.T) {
	t.Parallel()
	s := newTapped(t)
	// The reply is never passed on, so the replica has noticed the hang-up by
	// the time that it gives up on the reply and finds its holder.
	hangUpDuringGrant(t, s, h.Acquire("x", h.Claim{TTL: long}))
	h.Eventually(t, func() error {
		if answer := s.other.OK(t, h.Inspect("x")); !answer.State.Free() {
			return fmt.Errorf("%v", answer)
		}
		return nil
	})
}

func TestAnAdoptedGrantIsNotUndone(t *testing.T) {
	t.Parallel()
	s := newTapped(t)
	request := h.Acquire("x", h.Claim{TTL: long, Key: h.NewKey()})
	undo := s.HoldReply(h.Does(h.OpDelete, "/x/h-"))
	hangUpDuringGrant(t, s, request)
	adopted := s.other.OK(t, request)
	sprung(t, undo)
	undo.Pass()
	s.other.WantHeld(t, adopted.Lease)
}
