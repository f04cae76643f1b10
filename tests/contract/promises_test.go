package contract_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	h "example.com/zklock/tests/harness"
)

func TestPromiseOneHolderAtATime(t *testing.T) {
	name := begin(t)
	for round := range 5 {
		var answers []func() h.Answer
		for i := range 12 {
			answers = append(answers, either(i).Begin(t, h.Acquire(name, h.Claim{TTL: long, Owner: "same"})))
		}
		var winners, losers []h.Answer
		for _, await := range answers {
			if answer := await(); answer.Status == http.StatusOK {
				winners = append(winners, answer)
			} else {
				losers = append(losers, answer.WantProblem(t, http.StatusConflict, "held"))
			}
		}
		require.Len(t, winners, 1)
		for _, loser := range losers {
			require.Equal(t, winners[0].Lease.Token, loser.Problem.Holders[0].Token)
			require.NotEmpty(t, loser.Header.Get("Retry-After"))
		}
		either(round).OK(t, winners[0].Release())
	}
}

func TestPromiseALeaseIsNeverCutShort(t *testing.T) {
	_, renewal := h.Extend(t, a.Caller, b.Caller, begin(t), h.Answer.Renewal)
	a.Outwait(t, renewal)
}

func TestPromiseASilentHolderLosesTheLockWithEveryReplicaDead(t *testing.T) {
	name, root := begin(t), h.NewRoot()
	only, tree := cluster.Replica(t, root), cluster.Tree(t)
	kept := only.OK(t, h.Acquire(name+"-kept", h.Claim{TTL: long}))
	grant := only.OK(t, h.Acquire(name, h.Claim{TTL: 3 * time.Second}))
	h.Must(t, only.Kill())
	h.Eventually(t, func() error {
		if holders := tree.Holders(t, root); len(holders) != 1 || holders[0].Created != kept.Lease.Token {
			return fmt.Errorf("the holders are %v", holders)
		}
		return nil
	})
	require.True(t, time.Now().After(grant.Deadline()), "the lease ended with its replica")
}

func TestPromiseTokensOnlyRise(t *testing.T) {
	name := begin(t)
	var last int64
	for i := range 20 {
		grant := either(i).OK(t, h.Acquire(name, h.Claim{TTL: long}))
		require.Greater(t, grant.Lease.Token, last)
		last = grant.Lease.Token
		either(i/2).OK(t, grant.Release())
	}
}

func TestPromiseAStaleTokenIsHarmless(t *testing.T) {
	name := begin(t)
	expired := a.OK(t, h.Acquire(name, h.Claim{TTL: 2 * time.Second}))
	current := b.Outwait(t, expired)
	elsewhere := a.OK(t, h.Acquire(name+"-other", h.Claim{TTL: long}))
	for i := range 2 {
		for _, token := range []int64{expired.Lease.Token, elsewhere.Lease.Token, 1 << 62} {
			either(i).Send(t, h.Renew(name, token)).WantProblem(t, http.StatusGone, "not_holder")
			either(i).Send(t, h.Release(name, token)).WantProblem(t, http.StatusGone, "not_holder")
		}
	}
	a.WantHeld(t, current.Lease)
	a.WantHeld(t, elsewhere.Lease)
}

func TestPromiseReplicasAreStateless(t *testing.T) {
	name := begin(t)
	doomed := cluster.Replica(t, root)
	grant := doomed.OK(t, h.Acquire(name, h.Claim{TTL: long, Owner: "o", Metadata: map[string]string{"k": "v"}}))
	h.Must(t, doomed.Kill())

	renewed := a.OK(t, grant.Renewal()).Lease
	renewed.RenewedAt, renewed.ExpiresAt = grant.Lease.RenewedAt, grant.Lease.ExpiresAt
	require.Equal(t, grant.Lease.Holder, renewed.Holder)
	require.Zero(t, renewed.WaitedSeconds)
	b.OK(t, grant.Release())
	a.WantFree(t, name)
}

func TestARepeatedReleaseLeavesTheNextHolderAlone(t *testing.T) {
	name := begin(t)
	first := a.OK(t, h.Acquire(name, h.Claim{TTL: long}))
	a.OK(t, first.Release())
	second := b.OK(t, h.Acquire(name, h.Claim{TTL: long}))
	a.Send(t, first.Release()).WantProblem(t, http.StatusGone, "not_holder")
	a.WantHeld(t, second.Lease)
}

func TestRenewalsThatRaceAllSucceed(t *testing.T) {
	grant := a.OK(t, h.Acquire(begin(t), h.Claim{TTL: long}))
	var answers []func() h.Answer
	for i := range 6 {
		answers = append(answers, either(i).Begin(t, grant.Renewal()))
	}
	for _, await := range answers {
		require.Equal(t, grant.Lease.Token, await().Want(t, http.StatusOK).Lease.Token)
	}
}

func TestARenewalCannotChangeTheTTL(t *testing.T) {
	grant := a.OK(t, h.Acquire(begin(t), h.Claim{TTL: long}))
	same, other := grant.Renewal(), grant.Renewal()
	same.Target += "?ttl_seconds=600"
	other.Target += "?ttl_seconds=5"
	b.OK(t, same)
	require.Contains(t, b.Send(t, other).WantProblem(t, http.StatusBadRequest, "invalid_request").Problem.Detail, "600")
}

func TestACleanStopReleasesNothing(t *testing.T) {
	name := begin(t)
	leaving := cluster.Replica(t, root)
	grant := leaving.OK(t, h.Acquire(name, h.Claim{TTL: long}))
	h.Must(t, leaving.Terminate())
	status, err := leaving.Wait(h.Context(t))
	require.NoError(t, err)
	require.Zero(t, status)
	a.OK(t, grant.Renewal())
}
