package compat_test

import (
	"encoding/json"
	"net/http"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

// kind is one way to hold a lock.
type kind struct {
	name    string
	holders int
	claim   harness.Claim
	keyed   bool                                 // whether each holder sends an Idempotency-Key
	then    func(harness.Answer) harness.Request // what follows each grant, if anything does
}

func (k kind) names() []string { return append([]string{k.name}, k.claim.Also...) }

func lengthen(a harness.Answer) harness.Request {
	return harness.Lengthen(a.Lease.Name, a.Lease.Token, 2*harness.Long)
}

func revoke(a harness.Answer) harness.Request { return harness.Revoke(a.Lease.Name, a.Lease.Token) }

// kinds has each kind of holder that a release can write.
func kinds(release harness.Commit) []kind {
	renew := harness.Answer.Renewal
	metadata := map[string]string{"job": "42", "note": `"ünï" <&>`}
	format1 := []kind{
		{"plain", 1, harness.Claim{}, false, nil},
		{"keyed", 1, harness.Claim{Owner: "billing-7"}, true, nil},
		{"renewed", 1, harness.Claim{Owner: "billing-8"}, true, renew},
		{".zoë/100% 🔒", 1, harness.Claim{Metadata: metadata}, true, nil},
		{"shared", 3, harness.Claim{Mode: "shared"}, false, nil},
		{"shared/renewed", 2, harness.Claim{Mode: "shared"}, true, renew},
	}
	if release == harness.Format1Release {
		return format1
	}
	return append(format1, []kind{
		{"semaphore", 3, harness.Claim{Mode: "shared", MaxHolders: 3}, true, nil},
		{"semaphore/renewed", 2, harness.Claim{Mode: "shared", MaxHolders: 2}, true, renew},
		{"several/a", 1, harness.Claim{Also: []string{"several/b", "several/c"}, Metadata: metadata}, true, nil},
		{"several/renewed/a", 1, harness.Claim{Also: []string{"several/renewed/b"}}, true, renew},
		{"lengthened", 1, harness.Claim{}, true, lengthen},
		{"revoked", 1, harness.Claim{}, true, revoke},
	}...)
}

// principal is the API key of one principal, or empty where there are no keys.
type principal string

func (p principal) send(t *testing.T, to *harness.Caller, r harness.Request, statuses ...int) harness.Answer {
	t.Helper()
	if p != "" {
		r = r.With("Authorization", "Bearer "+string(p))
	}
	return to.Settle(t, r).Want(t, statuses...)
}

// view has every field of a lock's holders and waiters.
type view struct{ Holders, Waiters []map[string]any }

// stock is everything that a release can store, and what it said about that.
type stock struct {
	release  harness.Commit
	ann, bob principal // Ann holds the locks, and Bob is her rival.

	grants    map[string][]harness.Answer // by the kind's name
	views     map[string]view             // by the lock's name
	lastToken int64
	place     harness.Request // It has a kept place behind the holder of "plain".
	receipt   harness.Answer  // a release with an Idempotency-Key
}

func newStock(release harness.Commit) *stock {
	return &stock{release: release, grants: map[string][]harness.Answer{}, views: map[string]view{}}
}

// makeKeys has the release give Ann and Bob their keys, and returns the keys file.
func (s *stock) makeKeys(t *testing.T) (file string) {
	file = filepath.Join(t.TempDir(), "keys")
	binary := cluster.Of(t, s.release).Local(t).Binary()
	s.ann = principal(run(t, 0, binary, "keygen", "ann", "--append", file))
	s.bob = principal(run(t, 0, binary, "keygen", "bob", "--append", file))
	return file
}

func (s *stock) view(t *testing.T, replica *harness.Caller, name string) (v view) {
	t.Helper()
	harness.Must(t, json.Unmarshal(s.ann.send(t, replica, harness.Inspect(name), http.StatusOK).Body, &v))
	return v
}

// store fills a replica of the release.
func (s *stock) store(t *testing.T, replica *harness.Replica) {
	old := replica.Unchecked() // Today's openapi.yaml does not bind a release.
	for _, k := range kinds(s.release) {
		for range k.holders {
			claim := k.claim
			claim.TTL = harness.Long + 500*time.Millisecond
			if k.keyed {
				claim.Key = harness.NewKey()
			}
			grant := s.ann.send(t, old, harness.Acquire(k.name, claim), http.StatusOK)
			s.grants[k.name] = append(s.grants[k.name], grant)
			s.lastToken = max(s.lastToken, grant.Lease.Token)
			if k.then != nil {
				s.ann.send(t, old, k.then(grant), http.StatusOK, http.StatusAccepted)
			}
		}
	}
	if s.release != harness.Format1Release {
		finished := s.ann.send(t, old, harness.Take("finished"), http.StatusOK)
		s.lastToken = finished.Lease.Token
		s.receipt = s.ann.send(t, old, finished.Release().With("Idempotency-Key", harness.NewKey()), http.StatusNoContent)
		s.place = harness.Acquire("plain", harness.Claim{
			TTL: harness.Long, Owner: "patient", Key: harness.NewKey(), Wait: time.Second, KeepPlace: 30 * time.Second,
		})
		s.bob.send(t, old, s.place, http.StatusConflict)
		require.Len(t, s.view(t, old, "plain").Waiters, 1)
	}
	for _, k := range kinds(s.release) {
		for _, name := range k.names() {
			s.views[name] = s.view(t, old, name)
			require.Len(t, s.views[name].Holders, k.holders, name)
		}
	}
}

// wantWhole puts all of the stock to use on a current replica.
func (s *stock) wantWhole(t *testing.T, replica *harness.Replica) {
	current := replica.Caller
	if s.release != harness.Format1Release {
		s.wantReceipt(t, current)
	}
	s.wantShown(t, current)
	for _, k := range kinds(s.release) {
		t.Run(k.name, func(t *testing.T) {
			s.wantExcluding(t, current, k)
			for _, grant := range s.grants[k.name] {
				s.wantExtending(t, current, k, grant)
			}
			s.wantExcluding(t, current, k)
			for _, grant := range s.grants[k.name] {
				s.ann.send(t, current, grant.Release(), http.StatusNoContent)
				s.ann.send(t, current, grant.Renewal(), http.StatusGone)
			}
			for _, name := range k.names() {
				next := harness.Take(name)
				if len(s.views[name].Waiters) > 0 {
					s.bob.send(t, current, next, http.StatusConflict) // The lock waits for the kept place.
					next = s.place
				}
				require.Greater(t, s.bob.send(t, current, next, http.StatusOK).Lease.Token, s.lastToken)
			}
		})
	}
}

func (s *stock) wantReceipt(t *testing.T, current *harness.Caller) {
	const promised = 10 * time.Second
	repeat := current.Settle(t, s.receipt.Request).Want(t, http.StatusNoContent, http.StatusGone)
	if repeat.Answered.Sub(s.receipt.Sent) < promised {
		repeat.Want(t, http.StatusNoContent)
	}
}

// wantShown checks every field that the release showed. The current build may show more.
func (s *stock) wantShown(t *testing.T, current *harness.Caller) {
	var listed []string
	for _, lock := range s.ann.send(t, current, harness.List("", 0, ""), http.StatusOK).Page.Locks {
		listed = append(listed, lock.Name)
	}
	require.Len(t, listed, len(s.views))
	for name, want := range s.views {
		require.Contains(t, listed, name)
		got := s.view(t, current, name)
		require.Len(t, got.Holders, len(want.Holders), name)
		require.Len(t, got.Waiters, len(want.Waiters), name)
		for i := range want.Holders {
			require.Subset(t, got.Holders[i], want.Holders[i], name)
		}
		for i := range want.Waiters {
			require.Subset(t, got.Waiters[i], want.Waiters[i], name)
		}
	}
}

func (s *stock) wantExcluding(t *testing.T, current *harness.Caller, k kind) {
	t.Helper()
	for _, name := range k.names() {
		require.Len(t, s.bob.send(t, current, harness.Take(name), http.StatusConflict).Problem.Holders, k.holders)
		reader := harness.Acquire(name, harness.Claim{TTL: harness.Long, Mode: "shared", Key: harness.NewKey()})
		if k.claim.Mode == "shared" && k.claim.MaxHolders == 0 {
			joined := s.bob.send(t, current, reader, http.StatusOK)
			s.bob.send(t, current, joined.Release(), http.StatusNoContent)
		} else {
			s.bob.send(t, current, reader, http.StatusConflict)
		}
	}
}

// wantExtending renews and replays a grant, which must change nothing but its times.
func (s *stock) wantExtending(t *testing.T, current *harness.Caller, k kind, grant harness.Answer) {
	t.Helper()
	if s.ann != s.bob {
		s.bob.send(t, current, grant.Renewal(), http.StatusForbidden)
	}
	holders := s.views[k.name].Holders
	shown := holders[slices.IndexFunc(holders, func(h map[string]any) bool { return h["token"] == float64(grant.Lease.Token) })]
	requests := []harness.Request{grant.Renewal()}
	if k.keyed {
		requests = append(requests, grant.Request)
	}
	for _, request := range requests {
		if shown["revoked"] == true {
			require.True(t, s.ann.send(t, current, request, http.StatusGone).Problem.Revoked)
			continue
		}
		lease := s.ann.send(t, current, request, http.StatusOK).Lease
		require.Equal(t, request.Method == http.MethodPut, lease.Replayed)
		want := grant.Lease.Holder
		want.TTLSeconds = shown["ttl_seconds"].(float64)
		want.RenewedAt = lease.RenewedAt
		want.ExpiresAt = lease.ExpiresAt
		require.Equal(t, want, lease.Holder)
	}
}
