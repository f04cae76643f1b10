package api_test

import (
	"fmt"
	"net/http"
	"slices"
	"testing"

	"example.com/zklock/tests/harness"
)

func names(locks []harness.State) []string {
	var names []string
	for _, lock := range locks {
		names = append(names, lock.Name)
	}
	return names
}

func TestListPagesThroughAPrefixInNameOrder(t *testing.T) {
	base := begin(t)
	prefix := base + "/in"
	// Escaping these for ZooKeeper changes their order.
	want := []string{prefix, prefix + " x", prefix + "%", prefix + "-", prefix + "/x", prefix + "Z", prefix + "~", prefix + "é"}
	for i := range 5 {
		want = append(want, fmt.Sprint(prefix, i))
	}
	tokens := map[string]int64{}
	for i, name := range want {
		tokens[name] = either(i).OK(t, harness.TakeWithoutKey(name)).Lease.Token
	}
	slices.Sort(want)
	a.OK(t, harness.TakeWithoutKey(base+"/out"))
	a.OK(t, harness.TakeWithoutKey("x"+prefix))
	a.OK(t, a.OK(t, harness.TakeWithoutKey(prefix+"-released")).Release().Keyed())

	// A listing, unlike an inspection, may lag.
	harness.Eventually(t, func() error {
		if got := names(b.ListAll(t, prefix, 0)); !slices.Equal(got, want) {
			return fmt.Errorf("listed %q; want %q", got, want)
		}
		return nil
	})
	for _, limit := range []int{3, len(want)} {
		locks := b.ListAll(t, prefix, limit)
		if got := names(locks); !slices.Equal(got, want) {
			t.Errorf("pages of %d listed %q; want %q", limit, got, want)
		}
		for _, lock := range locks {
			if !lock.HeldBy(tokens[lock.Name]) {
				t.Errorf("listed %+v; want token %d", lock, tokens[lock.Name])
			}
		}
	}

	// A cursor works on any replica, even once the lock before it is gone.
	first := b.OK(t, harness.List(prefix, 2, "")).Page
	b.OK(t, harness.Release(want[1], tokens[want[1]]).Keyed())
	rest := a.OK(t, harness.List(prefix, 0, first.NextCursor)).Page
	if got := names(slices.Concat(first.Locks, rest.Locks)); !slices.Equal(got, want) {
		t.Errorf("two replicas in turn listed %q; want %q", got, want)
	}
}

func TestListOfNothingIsOneEmptyPage(t *testing.T) {
	prefix := begin(t)
	if answer := a.OK(t, harness.List(prefix, 0, "")); len(answer.Page.Locks) != 0 || answer.Page.NextCursor != "" {
		t.Errorf("%v; want no locks and no cursor", answer)
	}
	a.Send(t, harness.List(prefix, -1, "")).WantProblem(t, http.StatusBadRequest, "invalid_request")
}
