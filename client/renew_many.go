package client

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"time"
	"unicode/utf8"
)

// MaxRenewals is the most leases that [Client.RenewMany] takes.
const MaxRenewals = 1000

// LeaseID names a lease from Grant.
type LeaseID struct {
	Name  string `json:"name"`
	Token int64  `json:"token"`
}

// Renewal is what became of one lease in [Client.RenewMany].
type Renewal struct {
	LeaseID
	// Err is nil if the lease was renewed. Otherwise it matches what [Client.Renew]
	// would have returned, and the lease has only the deadline that it had before.
	Err error
	// TTL is the lease's length, and RenewAfter is when to renew it next. Both are 0 with an Err.
	TTL        time.Duration
	RenewAfter time.Duration

	sent instant
}

// Remaining is how much longer nobody else can be granted the lock, by the rule of
// [Lease.Remaining]. With an Err it is never positive.
func (r Renewal) Remaining() time.Duration { return safeTTL(r.TTL) - r.sent.elapsed() }

// RenewMany restarts up to [MaxRenewals] leases in one request, and returns a Renewal
// for each, in the same order. One lease's failure fails no other, so check every Err.
// An error from RenewMany itself is about the whole request, and comes with no Renewals.
//
// As with [Client.Renew], a renewal counts only if the previous lease still has time
// remaining when RenewMany returns.
//
// RenewMany retries only while no lease has a definite result, since those that were
// renewed would run out meanwhile. Send again any whose Err matches [ErrUnavailable].
func (c *Client) RenewMany(ctx context.Context, leases []LeaseID) ([]Renewal, error) {
	if len(leases) == 0 {
		return nil, nil
	}
	if len(leases) > MaxRenewals {
		return nil, fmt.Errorf("%w: there are %d leases; renew at most %d in one call", ErrInvalid, len(leases), MaxRenewals)
	}
	return retry(ctx, c, func(replica int32, timeout time.Duration) ([]Renewal, error) {
		return c.fetchRenewals(ctx, replica, leases, timeout)
	})
}

// fetchRenewals makes one attempt, which fails if no lease has a definite result.
func (c *Client) fetchRenewals(ctx context.Context, replica int32, leases []LeaseID, timeout time.Duration) ([]Renewal, error) {
	sent := now()
	answer, err := fetch[bulkAnswer](ctx, c, replica, bulkRenewal(leases), timeout)
	if err != nil {
		return nil, err
	}
	if len(answer.Results) != len(leases) {
		return nil, fmt.Errorf("%s gave %d results for %d leases; check the URL", c.cfg.URLs[replica], len(answer.Results), len(leases))
	}
	if !slices.ContainsFunc(answer.Results, bulkResult.definite) {
		return nil, &answer.Results[0].Error
	}
	renewals := make([]Renewal, len(leases))
	for i, result := range answer.Results {
		renewals[i] = result.renewal(leases[i], sent.following(c.double))
	}
	return renewals, nil
}

func bulkRenewal(leases []LeaseID) request {
	leases = slices.Clone(leases)
	for i, lease := range leases {
		if !utf8.ValidString(lease.Name) {
			leases[i].Name = "" // JSON would turn it into another lock's name.
		}
	}
	body, _ := json.Marshal(map[string][]LeaseID{"leases": leases}) // Strings and integers cannot fail.
	return request{method: http.MethodPost, target: "/locks", body: body}
}

type bulkAnswer struct {
	Results []bulkResult `json:"results"`
}

func (r bulkAnswer) valid() bool {
	return !slices.ContainsFunc(r.Results, func(result bulkResult) bool { return !result.renewed() && result.Code == "" })
}

// bulkResult has the fields of a refusal, whose Status may also be 200.
type bulkResult struct {
	Error
	TTLSeconds        float64 `json:"ttl_seconds"`
	RenewAfterSeconds float64 `json:"renew_after_seconds"`
}

func (r bulkResult) renewed() bool  { return r.Status == http.StatusOK && r.TTLSeconds > 0 }
func (r bulkResult) definite() bool { return !transient(&r.Error) }

func (r bulkResult) renewal(id LeaseID, sent instant) Renewal {
	renewal := Renewal{LeaseID: id, sent: sent}
	switch {
	case !utf8.ValidString(id.Name):
		renewal.Err = fmt.Errorf("%w: the lock's name is not valid UTF-8", ErrInvalid)
	case r.renewed():
		renewal.TTL = seconds(r.TTLSeconds)
		renewal.RenewAfter = seconds(r.RenewAfterSeconds)
	case r.definite():
		renewal.Err = &r.Error
	default:
		renewal.Err = fmt.Errorf("%w: %w", ErrUnavailable, &r.Error)
	}
	return renewal
}
