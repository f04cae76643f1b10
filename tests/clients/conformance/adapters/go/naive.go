//go:build clients && unix

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"example.com/zklock/client"
)

// naive is a client that works as long as nothing goes wrong. Do not copy it:
// each comment in this file marks a mistake that a scenario must catch.
type naive struct {
	*client.Client

	url string // It knows only the first replica.
}

func (n naive) Do(ctx context.Context, name string, opts client.Options, work func(context.Context, int64) error) error {
	url := n.url + "/locks/" + name // It renews and releases this name, whichever was granted.
	// The whole wait is one request that keeps no place, and a caller that gives up just hangs up.
	terms := fmt.Sprintf(`{"owner":%q,"ttl_seconds":%g,"wait_seconds":%g`, opts.Owner, opts.TTL.Seconds(), opts.Wait.Seconds())
	if opts.BlockOn != "" {
		terms += fmt.Sprintf(`,"block_on":%q`, opts.BlockOn)
	} else if opts.History {
		terms += `,"history":true`
	}
	// The priority, Keep and MaxHold are left out.
	if len(opts.Or) > 0 {
		terms += fmt.Sprintf(`,"or":[%q]`, opts.Or[0])
	}
	status, body, err := insist(ctx, http.MethodPut, url, terms+"}")
	if err != nil {
		return err
	}
	if status != http.StatusOK {
		return fmt.Errorf("HTTP %d", status) // The error has no type, and names no holder.
	}
	var lease struct{ Token float64 } // A large token is rounded.
	if err := json.Unmarshal(body, &lease); err != nil {
		return err
	}
	token := int64(lease.Token)
	url = fmt.Sprintf("%s?token=%d", url, token)

	working, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go keepRenewing(working, url, opts.TTL, stop)
	if err := work(working, token); err != nil {
		return err // Work that fails keeps the lock.
	}
	// Work that was told to stop counts as finished.
	ctx = context.WithoutCancel(ctx)
	// A 410 may be the answer to a repeat of a release that worked.
	if status, _, err = insist(ctx, http.MethodDelete, url, ""); status == http.StatusGone {
		return client.ErrLeaseLost
	}
	return err
}

func keepRenewing(ctx context.Context, url string, ttl time.Duration, stop context.CancelCauseFunc) {
	// The lease is counted from the arrival of an answer, and not from the sending of its request.
	for renewed := time.Now(); time.Since(renewed) < ttl; {
		time.Sleep(ttl / 4)
		// Nobody looks at the clock while a renewal hangs, and a 410 is just another failure.
		if status, _, _ := send(ctx, http.MethodPost, url, ""); status == http.StatusOK {
			renewed = time.Now()
		}
	}
	stop(client.ErrLeaseLost)
}

// Check trusts the renewing loop, and does not read the clock.
func (naive) Check(ctx context.Context) error { return context.Cause(ctx) }

func (naive) Lease(context.Context) client.Lease { return client.Lease{} }

// Acquire renews each lease in a request of its own.
func (naive) Acquire(ctx context.Context, name string, opts client.Options) (*client.Lock, error) {
	c, err := client.FromEnv()
	if err != nil {
		return nil, err
	}
	return c.Acquire(ctx, name, opts)
}

// ReleaseWith does not say how the hold ended.
func (n naive) ReleaseWith(ctx context.Context, name string, token int64, _ client.Ending) error {
	return n.Client.ReleaseWith(ctx, name, token, client.Ending{})
}

// History ignores the time.
func (n naive) History(ctx context.Context, name string, query client.HistoryQuery) (client.HistoryPage, error) {
	query.At = time.Time{}
	return n.Client.History(ctx, name, query)
}

func (n naive) Inspect(ctx context.Context, name string) (state client.State, err error) {
	_, body, err := insist(ctx, http.MethodGet, n.url+"/locks/"+name, "")
	if err == nil {
		err = json.Unmarshal(body, &state)
	}
	return state, err
}

// insist repeats a request with no Idempotency-Key, and ignores Retry-After.
func insist(ctx context.Context, method, url, body string) (status int, answer []byte, err error) {
	for ctx.Err() == nil {
		status, answer, err = send(ctx, method, url, body)
		if err == nil && status != http.StatusTooManyRequests && status < http.StatusInternalServerError {
			return status, answer, nil
		}
		time.Sleep(50 * time.Millisecond)
	}
	return 0, nil, ctx.Err()
}
