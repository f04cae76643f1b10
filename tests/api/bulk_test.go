package api_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

type bulkEntry struct {
	Name  string `json:"name"`
	Token int64  `json:"token"`
}

type bulkResult struct {
	Status     int
	TTL        float64 `json:"ttl_seconds"`
	RenewAfter float64 `json:"renew_after_seconds"`
	Code       string
	Revoked    bool
}

var renewedForLong = bulkResult{Status: http.StatusOK, TTL: harness.Long.Seconds(), RenewAfter: harness.Long.Seconds() * 3 / 10}

func entryOf(grant harness.Answer) bulkEntry { return bulkEntry{grant.Lease.Name, grant.Lease.Token} }

func renewInBulk(t *testing.T, replica *harness.Replica, entries ...bulkEntry) []bulkResult {
	t.Helper()
	body, err := json.Marshal(map[string][]bulkEntry{"leases": entries})
	require.NoError(t, err)
	answer := replica.OK(t, harness.Request{Method: http.MethodPost, Target: "/locks", Body: string(body)})
	var decoded struct{ Results []bulkResult }
	require.NoError(t, json.Unmarshal(answer.Body, &decoded))
	return decoded.Results
}

func TestEachEntryOfABulkRenewalHasItsOwnResult(t *testing.T) {
	prefix := begin(t)
	held := a.OK(t, harness.TakeWithoutKey(prefix+"/a b%2F?é"))
	released := a.OK(t, harness.TakeWithoutKey(prefix+"/released"))
	a.OK(t, released.Release().Keyed())
	revoked := a.OK(t, harness.TakeWithoutKey(prefix+"/revoked"))
	a.Send(t, harness.Revoke(revoked.Lease.Name, revoked.Lease.Token)).Want(t, http.StatusAccepted)
	several := a.OK(t, harness.Acquire(prefix+"/x", harness.Claim{TTL: harness.Long, Also: []string{prefix + "/y"}}))

	gone := bulkResult{Status: http.StatusGone, Code: "not_holder"}
	invalid := bulkResult{Status: http.StatusBadRequest, Code: "invalid_request"}
	var entries []bulkEntry
	var want []bulkResult
	add := func(entry bulkEntry, result bulkResult) {
		entries = append(entries, entry)
		want = append(want, result)
	}
	add(entryOf(released), gone)
	add(entryOf(held), renewedForLong)
	add(bulkEntry{held.Lease.Name, held.Lease.Token + 1}, gone)
	add(bulkEntry{held.Lease.Name, -1}, invalid)
	add(bulkEntry{prefix + "/..", 1}, invalid)
	add(entryOf(revoked), bulkResult{Status: http.StatusGone, Code: "not_holder", Revoked: true})
	add(entryOf(several), renewedForLong)
	add(bulkEntry{prefix + "/y", several.Lease.Token}, renewedForLong)
	add(entryOf(held), renewedForLong)
	for i := range 3 {
		require.Equal(t, want, renewInBulk(t, either(i), entries...))
	}
	b.WantHeld(t, held.Lease)
	b.WantHeld(t, several.Lease)
}

func TestABulkRenewalKeepsTheLockUntilItsOwnDeadline(t *testing.T) {
	grant := a.OK(t, harness.Acquire(begin(t), harness.Claim{TTL: 8 * time.Second}))
	time.Sleep(2 * time.Second) // This sets the two deadlines apart.
	renewal := grant
	renewal.Sent = time.Now()
	renewal.Lease.WaitedSeconds = 0
	require.Equal(t, []bulkResult{{Status: http.StatusOK, TTL: 8, RenewAfter: 2.4}}, renewInBulk(t, b, entryOf(grant)))
	a.Outwait(t, renewal)
}

// It is serial, because its crowd would slow the others.
func TestAThousandOfTheLongestNamesAreRenewedAtOnce(t *testing.T) {
	// JSON has six bytes for each of these.
	prefix := harness.NewKey()[:6] + strings.Repeat("<", 245)
	var entries []bulkEntry
	for _, grant := range a.AllOK(t, 1000, func(i int) harness.Request { return harness.Take(fmt.Sprintf("%s%04d", prefix, i)) }) {
		entries = append(entries, entryOf(grant))
	}
	// This tests size. With the default timeout it would also test the machine's speed.
	unhurried := harness.ReplicaSpec{Root: root, Flags: []string{"--request-timeout", "1m"}}
	first, second := cluster.Ready(t, unhurried), cluster.Ready(t, unhurried)
	for _, replica := range []*harness.Replica{first, second, first} {
		results := renewInBulk(t, replica, entries...)
		require.Len(t, results, len(entries))
		for _, result := range results {
			require.Equal(t, renewedForLong, result)
		}
	}
}
