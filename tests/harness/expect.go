package harness

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"
)

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Context ends after Patience. Unlike t.Context, it is alive during clean-up.
func Context(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	t.Cleanup(cancel)
	return ctx
}

// Eventually ends the test unless check returns nil within Patience.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	Must(t, Poll(Context(t), check))
}

// Want ends the test unless the answer has one of the statuses.
func (a Answer) Want(t testing.TB, statuses ...int) Answer {
	t.Helper()
	if !slices.Contains(statuses, a.Status) {
		t.Fatalf("%v; want status %v", a, statuses)
	}
	return a
}

// WantProblem ends the test unless the answer is this refusal.
func (a Answer) WantProblem(t testing.TB, status int, code string) Answer {
	t.Helper()
	if a.Status != status || a.Problem.Code != code {
		t.Fatalf("%v; want %d %s", a, status, code)
	}
	return a
}

// Pending is a request that was sent in the background.
type Pending struct {
	done   chan struct{}
	answer Answer
	err    error
}

// Dispatch sends a request in the background.
func (c *Caller) Dispatch(t testing.TB, r Request) *Pending {
	t.Helper()
	Must(t, dependOnProduct())
	ctx := Context(t)
	p := &Pending{done: make(chan struct{})}
	go func() {
		defer close(p.done)
		p.answer, p.err = c.Do(ctx, r)
	}()
	return p
}

// Ended reports whether Await would return at once.
func (p *Pending) Ended() bool { return isClosed(p.done) }

// Await ends the test unless a valid answer comes.
func (p *Pending) Await(t testing.TB) Answer {
	t.Helper()
	<-p.done
	Must(t, p.err)
	return p.answer
}

// Begin is Dispatch, for a test that only awaits the answer.
func (c *Caller) Begin(t testing.TB, r Request) (await func() Answer) {
	t.Helper()
	p := c.Dispatch(t, r)
	return func() Answer {
		t.Helper()
		return p.Await(t)
	}
}

// Send sends a request once, and ends the test unless a valid answer comes.
func (c *Caller) Send(t testing.TB, r Request) Answer {
	t.Helper()
	return c.Begin(t, r)()
}

// OK is Send for a request that must succeed.
func (c *Caller) OK(t testing.TB, r Request) Answer {
	t.Helper()
	return c.Send(t, r).Want(t, http.StatusOK, http.StatusNoContent)
}

// Settle repeats a request while it gets 503, as the contract tells callers to.
func (c *Caller) Settle(t testing.TB, r Request) Answer {
	t.Helper()
	var answer Answer
	Eventually(t, func() error {
		if answer = c.Send(t, r); answer.Status == http.StatusServiceUnavailable {
			return errors.New(answer.String())
		}
		return nil
	})
	return answer
}

// WantHeld ends the test unless the lease's token alone holds its lock.
func (c *Caller) WantHeld(t testing.TB, lease Lease) State {
	t.Helper()
	answer := c.Settle(t, Inspect(lease.Name))
	if !answer.State.HeldBy(lease.Token) {
		t.Fatalf("%v; want it held by %d", answer, lease.Token)
	}
	return answer.State
}

// WantFree ends the test unless nobody holds the lock.
func (c *Caller) WantFree(t testing.TB, name string) State {
	t.Helper()
	answer := c.Settle(t, Inspect(name))
	if !answer.State.Free() {
		t.Fatalf("%v; want it free", answer)
	}
	return answer.State
}

// Outwait plays a rival who asks for a held lock until it is granted, for a
// long TTL. It ends the test if that grant is answered before the holder's
// deadline, or does not have a higher token. A slow machine only makes answers
// later, so it cannot cause a failure.
func (c *Caller) Outwait(t testing.TB, held Answer) Answer {
	t.Helper()
	request := Acquire(held.Lease.Name, Claim{TTL: Long, Owner: "rival", Key: NewKey()})
	ctx, cancel := context.WithDeadline(t.Context(), held.Deadline().Add(Patience))
	defer cancel()
	var answer Answer
	Must(t, Poll(ctx, func() error {
		answer = c.Send(t, request).Want(t, http.StatusOK, http.StatusConflict, http.StatusServiceUnavailable)
		if answer.Status != http.StatusOK {
			return errors.New(answer.String())
		}
		return nil
	}))
	if early := held.Deadline().Sub(answer.Answered); early > 0 {
		t.Fatalf("a rival was granted the lock %v before the holder's deadline\nholder: %v\nrival: %v", early, held, answer)
	}
	if answer.Lease.Token <= held.Lease.Token {
		t.Fatalf("token %d was granted after %d", answer.Lease.Token, held.Lease.Token)
	}
	return answer
}

// Extend takes a lock through one caller, lets most of the lease pass, and
// sends the request that again makes through another. It returns that
// request's 200. A renewal counts only if it is answered before the deadline,
// so when the machine was too slow for that it starts over with a longer TTL.
func Extend(t testing.TB, first, second *Caller, name string, again func(grant Answer) Request) (grant, renewal Answer) {
	t.Helper()
	for ttl := 3 * time.Second; ttl <= 24*time.Second; ttl *= 2 {
		grant = first.OK(t, Acquire(name+"-"+ttl.String(), Claim{TTL: ttl, Key: NewKey()}))
		time.Sleep(time.Until(grant.Deadline().Add(-ttl / 3)))
		if renewal = second.Send(t, again(grant)); renewal.Answered.Before(grant.Deadline()) {
			if renewal.Want(t, http.StatusOK).Lease.Token != grant.Lease.Token {
				t.Fatalf("%v; want token %d", renewal, grant.Lease.Token)
			}
			return grant, renewal
		}
	}
	t.Fatalf("no renewal was answered before its lease's deadline; the last: %v", renewal)
	return grant, renewal
}

// Renewal is the request that renews the answer's lease.
func (a Answer) Renewal() Request { return Renew(a.Lease.Name, a.Lease.Token) }

// Release is the request that releases the answer's lease.
func (a Answer) Release() Request { return Release(a.Lease.Name, a.Lease.Token) }

// ListAll follows next_cursor to the end, and returns each lock it was shown.
func (c *Caller) ListAll(t testing.TB, prefix string, limit int) []State {
	t.Helper()
	var locks []State
	seen := map[string]bool{}
	for cursor := ""; !seen[cursor]; {
		seen[cursor] = true
		page := c.Settle(t, List(prefix, limit, cursor)).Want(t, http.StatusOK).Page
		if limit > 0 && len(page.Locks) > limit {
			t.Fatalf("a page has %d locks; the limit was %d", len(page.Locks), limit)
		}
		locks, cursor = append(locks, page.Locks...), page.NextCursor
		if cursor == "" {
			return locks
		}
	}
	t.Fatal("next_cursor goes round in a circle")
	return nil
}

// Holders returns the holder nodes below a root.
func (tree *Tree) Holders(t testing.TB, root string) []Znode {
	t.Helper()
	nodes, err := tree.Locks(root)
	Must(t, err)
	return slices.DeleteFunc(nodes, func(z Znode) bool { return !z.IsHolder() })
}

// RecordsApart returns the paths of the records that are not in their holders' nodes.
func (tree *Tree) RecordsApart(t testing.TB, root string) (paths []string) {
	t.Helper()
	_, err := tree.conn.Multi(&zk.CheckVersionRequest{Path: root, Version: -1})
	Must(t, err)
	for i := range 256 {
		bucket := fmt.Sprintf("%s/locks/%02x", root, i)
		children, _, err := tree.conn.Children(bucket)
		Must(t, err)
		for _, child := range children {
			if strings.HasPrefix(child, "~r") {
				paths = append(paths, bucket+"/"+child)
			}
		}
	}
	return paths
}

// WantEmpty ends the test if anything is left below the buckets of a root.
func (tree *Tree) WantEmpty(t testing.TB, root string) {
	t.Helper()
	nodes, err := tree.Locks(root)
	Must(t, err)
	if len(nodes) > 0 {
		t.Fatalf("%d znodes are left behind, such as %s", len(nodes), nodes[0].Path)
	}
}
