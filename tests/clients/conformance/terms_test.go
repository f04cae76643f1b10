//go:build clients && unix

// These scenarios are about what keep, max_hold and many leases make a client send.

package conformance

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/zklock/tests/harness"
)

func keepsLock(x *exchange) bool { return strings.Contains(x.target, "keep_seconds") }

// keepFromGrant demands that the time of the work is taken from the keep.
func keepFromGrant(s *stage) {
	const work = 3 * time.Second
	s.keep = time.Hour
	asked := time.Now()
	s.hold()
	time.Sleep(work)
	s.send(command{Do: "finish"})
	s.wantOutcome("done")
	holders := s.state().Holders
	s.demand(len(holders) == 1 && holders[0].Finished, "the lock was not kept")

	releases := s.proxy.requests(release)
	target, err := url.Parse(releases[len(releases)-1].target)
	harness.Must(s.t, err)
	sent, err := strconv.ParseFloat(target.Query().Get("keep_seconds"), 64)
	harness.Must(s.t, err)
	least, most := (s.keep - time.Since(asked)).Seconds(), (s.keep - work).Seconds()
	s.demand(least <= sent && sent <= most, "the lock is kept for %g s more, and not for %g to %g s", sent, least, most)
	s.demand(len(service.ListAll(s.t, s.name, 10)) == 1, "the client's trial of its keep has left a lock")
}

// keepTooLong plays an ensemble whose sessions are too short for the keep.
func keepTooLong(s *stage) {
	s.keep = time.Hour
	s.proxy.inject(when(keepsLock, refuse(http.StatusBadRequest)))
	s.ask(0)
	s.wantOutcome("invalid")
	s.demand(len(service.ListAll(s.t, s.name, 10)) == 0, "a refused keep has left a lock")
}

// keepFails demands that the caller hears that its job may run again.
func keepFails(status int) func(*stage) {
	return func(s *stage) {
		s.keep = time.Hour
		s.hold()
		s.proxy.inject(when(keepsLock, refuse(status)))
		s.send(command{Do: "finish"})
		s.demand(s.await("ended").Outcome != "done", "the keep failed, but the call reported nothing")
		if status == http.StatusBadRequest {
			s.wantNothingLeft()
		}
	}
}

// workPastMaxHold demands that work which ignores its max_hold does not keep the lock.
func workPastMaxHold(s *stage) {
	s.maxHold = 2 * time.Second
	s.hold()
	s.eventually(func() bool { return s.client.toldToStop.Load() != nil }, "the work was never told to stop")
	wantStopBeforeRival(s)
}

// manyLeases demands that leases are renewed together, and that each has its own result.
func manyLeases(s *stage) {
	const count = 30
	names, tokens := make([]string, count), make([]int64, count)
	for i := range names {
		names[i] = fmt.Sprintf("%s/%02d", s.name, i)
		tokens[i] = s.call(command{Do: "acquire", Name: names[i], Owner: clientOwner, TTLSeconds: ttl.Seconds()}).Token
	}
	revoked, released, troubled := names[3], names[11], names[17]
	s.endLease(harness.Revoke(revoked, tokens[3]))
	s.endLease(harness.Release(released, tokens[11]))
	// The first request meets silence, and one lease is always refused beside the others.
	s.proxy.inject(when(every(renew), func(x *exchange) *answer {
		if x.nth == 1 {
			return silence(x)
		}
		return refuseInBulk(troubled)(x)
	}))

	want := []string{revoked, released, troubled}
	time.Sleep(ttl) // Every lease must outlive its first deadline.
	lost := slices.Sorted(slices.Values(s.call(command{Do: "lost"}).Names))
	s.demand(slices.Equal(lost, want), "the lost leases are %v, and not %v", lost, want)

	requests := len(s.proxy.answered(renew, http.StatusOK))
	s.demand(requests < count, "the leases were not renewed together: it took %d requests", requests)
	for _, name := range names {
		if !slices.Contains(want, name) {
			s.call(command{Do: "drop", Name: name}) // It fails if the lease has ended.
		}
	}
}

// refuseInBulk gives one lease a 503, whether it comes alone or among others.
func refuseInBulk(name string) fault {
	return func(x *exchange) *answer {
		if path, _ := url.PathUnescape(x.target); strings.Contains(path, name) {
			return refuse(http.StatusServiceUnavailable)(x)
		}
		var request struct{ Leases []struct{ Name string } }
		var reply struct {
			Results []json.RawMessage `json:"results"`
		}
		a := forward(x)
		if a == nil || json.Unmarshal(x.body, &request) != nil || json.Unmarshal(a.body, &reply) != nil || len(reply.Results) == 0 {
			return a
		}
		for i, lease := range request.Leases {
			if lease.Name == name {
				reply.Results[i] = json.RawMessage(`{"status":503,"code":"unavailable","detail":"try again"}`)
			}
		}
		a.body, _ = json.Marshal(reply) // It was JSON a moment ago.
		return a
	}
}
