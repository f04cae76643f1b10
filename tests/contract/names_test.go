package contract_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	h "example.com/zklock/tests/harness"
)

func TestSimilarNamesAreIndependentLocksListedInOrder(t *testing.T) {
	prefix := begin(t) + "/"
	var names []string
	for i, end := range []string{"a", "a/b", "ab", "A", "a%2Fb", "a b", "a+b", ".a", "é", "😀", "\uf8ff", "a?b#c", strings.Repeat("%", 255-len(prefix))} {
		names = append(names, prefix+end)
		require.Equal(t, prefix+end, either(i).OK(t, h.Acquire(prefix+end, h.Claim{TTL: long})).Lease.Name)
	}
	slices.Sort(names)
	for _, limit := range []int{1, 5, 0} {
		var listed []string
		for _, state := range b.ListAll(t, prefix, limit) {
			require.Equal(t, 1, state.HolderCount)
			listed = append(listed, state.Name)
		}
		require.Equal(t, names, listed)
	}
	require.Len(t, a.ListAll(t, prefix+"a/", 0), 1)
	require.Empty(t, a.ListAll(t, prefix+"z", 0))
}

func TestSpellingsOfOneNameAreOneLock(t *testing.T) {
	name := begin(t)
	a.OK(t, h.Acquire(name+"/é", h.Claim{TTL: long}))
	for _, spelling := range []string{"/%C3%A9", "%2F%C3%A9", "%2fe%CC%81"} {
		b.Send(t, h.Request{Method: http.MethodPut, Target: "/locks/" + name + spelling}).Want(t, http.StatusConflict)
	}
}

func TestInputAsPeopleTypeIt(t *testing.T) {
	name := begin(t)
	for i, c := range []struct {
		query, body string
		ttl         float64
	}{
		{"", "", 10},
		{"?ttl_seconds=20", "", 20},
		{"", "ttl_seconds=2.5&owner=me", 2.5},
		{"", "\ufeff{\"ttl_seconds\":\"30\",\"owner\":null}", 30},
	} {
		request := h.Request{Method: http.MethodPut, Target: fmt.Sprint("/locks/", name, i, c.query), Body: c.body}
		lease := a.OK(t, request.With("Content-Type", "application/x-www-form-urlencoded")).Lease
		require.Equal(t, c.ttl, lease.TTLSeconds)
		require.InDelta(t, 0.3*c.ttl, lease.RenewAfterSeconds, 1e-9)
	}
	refusal := a.Send(t, h.Request{Method: http.MethodPut, Target: "/locks/" + name, Body: `{"ttl":5}`})
	require.Contains(t, refusal.WantProblem(t, http.StatusBadRequest, "invalid_request").Problem.Detail, "ttl_seconds")
	a.Send(t, h.Get("/nowhere")).WantProblem(t, http.StatusNotFound, "not_found")
	a.WantFree(t, name)
}

func TestVersionFollowsHoldersButNotRenewals(t *testing.T) {
	name := begin(t)
	free := a.WantFree(t, name).Version
	first := a.OK(t, h.Acquire(name, h.Claim{TTL: long}))
	held := a.WantHeld(t, first.Lease).Version
	require.NotEqual(t, free, held)

	b.OK(t, first.Renewal())
	require.Equal(t, held, b.WantHeld(t, first.Lease).Version)

	b.OK(t, first.Release())
	second := a.OK(t, first.Request)
	require.NotContains(t, []string{free, held}, b.WantHeld(t, second.Lease).Version)
}
