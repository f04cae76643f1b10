package api_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

func TestSeveralNamesAreHeldRenewedAndReleasedTogether(t *testing.T) {
	prefix := begin(t)
	x, y, z := prefix+"/x", prefix+"/y", prefix+"/z"
	claim := harness.Claim{TTL: harness.Long, Also: []string{z, x, y, z}, Key: harness.NewKey()}
	grant := a.OK(t, harness.Acquire(y, claim))
	token := grant.Lease.Token
	require.Equal(t, []string{x, y, z}, grant.Lease.Names)
	for i, name := range []string{x, y, z} {
		renewal := either(i+1).OK(t, harness.Renew(name, token))
		require.Equal(t, name, renewal.Lease.Name)
		require.Equal(t, []string{x, y, z}, b.WantHeld(t, renewal.Lease).Holders[0].Names)
	}
	require.Equal(t, token, b.OK(t, harness.Acquire(x, claim)).Lease.Token)
	claim.Also = []string{z}
	require.Contains(t, b.Send(t, harness.Acquire(y, claim)).WantProblem(t, http.StatusUnprocessableEntity, "idempotency_mismatch").Problem.Detail, "also")

	a.OK(t, harness.Release(z, token).Keyed())
	require.Empty(t, b.ListAll(t, prefix, 0))
	b.Send(t, harness.Renew(x, token)).WantProblem(t, http.StatusGone, "not_holder")
}

func TestSeveralNamesAreGrantedAllOrNoneAndInTurn(t *testing.T) {
	prefix := begin(t)
	x, y := prefix+"/x", prefix+"/y"
	holder := a.OK(t, harness.TakeWithoutKey(y))
	refusal := b.Send(t, harness.Acquire(x, harness.Claim{Also: []string{y}}))
	require.Equal(t, http.StatusConflict, refusal.Status, "a partial grant")
	require.Equal(t, y, refusal.Problem.Holders[0].Name)
	require.Len(t, a.ListAll(t, prefix, 0), 1)

	both := b.Begin(t, harness.Acquire(x, harness.Claim{TTL: harness.Long, Wait: harness.Long, Also: []string{y}}))
	require.True(t, a.AwaitWaiters(t, x, 1).Free())
	a.Send(t, harness.TakeWithoutKey(x)).WantProblem(t, http.StatusConflict, "held")
	a.OK(t, holder.Release().Keyed())
	grant := both().Want(t, http.StatusOK)
	require.Greater(t, grant.Lease.Token, holder.Lease.Token)
	require.True(t, a.OK(t, harness.Inspect(y)).State.HeldBy(grant.Lease.Token))
}

func TestRequestsForNamesInOppositeOrdersAllGetTheirTurn(t *testing.T) {
	prefix := begin(t)
	const requests = 24
	answers := make(chan harness.Answer, requests)
	for i := range requests {
		first, second := fmt.Sprint(prefix, "/", i%3), fmt.Sprint(prefix, "/", (i+1+i/3%2)%3)
		go func() {
			answer, _ := either(i).Do(t.Context(), harness.Acquire(first, harness.Claim{TTL: harness.Long, Wait: time.Minute, Also: []string{second}}))
			answers <- answer
		}()
	}
	var last int64
	for range requests {
		// Any two of them share a name.
		grant := (<-answers).Want(t, http.StatusOK)
		require.Greater(t, grant.Lease.Token, last)
		require.Empty(t, answers, "two were granted together")
		last = grant.Lease.Token
		a.OK(t, grant.Release().Keyed())
	}
}

func TestSeveralNamesExpireTogether(t *testing.T) {
	prefix := begin(t)
	grant := a.OK(t, harness.Acquire(prefix+"/x", harness.Claim{TTL: 2 * time.Second, Also: []string{prefix + "/y"}}))
	b.Outwait(t, grant)
	b.WantFree(t, prefix+"/y")
}

func TestTheLargestGrantOfSeveralNamesFitsATransaction(t *testing.T) {
	prefix := begin(t)
	claim := harness.Claim{TTL: harness.Long, Wait: harness.Long, Metadata: map[string]string{"m": strings.Repeat("\x01", 1200)}}
	for i := range 16 {
		name := fmt.Sprint(prefix, "/", i)
		claim.Also = append(claim.Also, name+strings.Repeat(`"`, 255-len(name)))
	}
	holder := a.OK(t, harness.TakeWithoutKey(claim.Also[7]))
	waiter := b.Begin(t, harness.Acquire(claim.Also[0], claim))
	a.AwaitWaiters(t, claim.Also[7], 1)
	a.OK(t, holder.Release().Keyed())
	grant := waiter().Want(t, http.StatusOK)
	require.Len(t, a.OK(t, grant.Renewal()).Lease.Names, 16)
	b.Send(t, harness.Revoke(grant.Lease.Name, grant.Lease.Token)).Want(t, http.StatusAccepted)
	a.OK(t, grant.Release().Keyed())
	require.Empty(t, b.ListAll(t, prefix, 0))
}
