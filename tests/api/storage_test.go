package api_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/zklock/tests/harness"
)

func TestAReleaseLeavesNoZnode(t *testing.T) {
	name, root := begin(t), harness.NewRoot()
	replica, tree := cluster.Replica(t, root), cluster.Tree(t)

	grant := replica.OK(t, harness.TakeWithoutKey(name))
	if holders := tree.Holders(t, root); len(holders) != 1 || holders[0].Created != grant.Lease.Token {
		t.Fatalf("the tree has holders %v; want one created at zxid %d", holders, grant.Lease.Token)
	}
	replica.Send(t, harness.TakeWithoutKey(name)).Want(t, http.StatusConflict)
	replica.OK(t, grant.Renewal())
	replica.OK(t, grant.Release().Keyed())
	tree.WantEmpty(t, root)

	// An expired holder leaves its container, which the next grant takes over.
	successor := replica.Outwait(t, replica.OK(t, harness.Acquire(name, harness.Claim{TTL: time.Second})))
	replica.OK(t, successor.Release().Keyed())
	tree.WantEmpty(t, root)

	replica.WantFree(t, name)
	replica.Send(t, grant.Renewal()).Want(t, http.StatusGone)
	replica.Send(t, grant.Release()).Want(t, http.StatusGone)
	tree.WantEmpty(t, root)
}

func TestRootsAreSeparateServices(t *testing.T) {
	name := begin(t)
	grant := a.OK(t, harness.TakeWithoutKey(name))
	other := cluster.Replica(t, harness.NewRoot()+"/nested/root")
	other.Send(t, grant.Release()).Want(t, http.StatusGone)
	other.OK(t, harness.TakeWithoutKey(name))
	b.WantHeld(t, grant.Lease)
}

func TestTheKeyIsNeverShownOrStored(t *testing.T) {
	name, key := begin(t), harness.NewKey()
	grant := a.OK(t, keyed(name, key))

	holders := cluster.Tree(t).Holders(t, root)
	i := slices.IndexFunc(holders, func(z harness.Znode) bool { return strings.Contains(z.Path, name) })
	if i < 0 {
		t.Fatalf("%s has no holder's node", name)
	}

	shown := map[string]string{"the node": holders[i].Path + string(holders[i].Data)}
	show := func(answer harness.Answer) {
		shown[answer.String()] = fmt.Sprint(answer.Header) + string(answer.Body)
	}
	show(grant)
	for _, request := range []harness.Request{
		grant.Request, grant.Renewal(), harness.TakeWithoutKey(name), harness.Acquire(name, harness.Claim{Key: key}),
		harness.Inspect(name), harness.List(name, 0, ""), grant.Release(), grant.Renewal(),
	} {
		show(b.Send(t, request))
	}
	for _, replica := range []*harness.Replica{a, b} {
		log, err := replica.Log()
		harness.Must(t, err)
		shown["the debug log of "+replica.Addr()] = log
	}

	for where, text := range shown {
		if strings.Contains(text, key) {
			t.Errorf("%q appears in %s", key, where)
		}
	}
}
