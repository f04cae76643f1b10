//go:build clients && unix

package main

import (
	"context"
	"encoding/json"
	"errors"
	"log"
	"os"
	"time"

	"example.com/zklock/client"
)

type command struct {
	Do   string `json:"do"`
	Name string `json:"name"`

	Owner          string         `json:"owner"`
	TTLSeconds     float64        `json:"ttl_seconds"`
	WaitSeconds    float64        `json:"wait_seconds"`
	KeepSeconds    float64        `json:"keep_seconds"`
	MaxHoldSeconds float64        `json:"max_hold_seconds"`
	History        bool           `json:"history"`
	BlockOn        client.BlockOn `json:"block_on"`
	Priority       int            `json:"priority"`
	Or             []string       `json:"or"`
	Also           []string       `json:"also"`
	Shared         bool           `json:"shared"`
	MaxHolders     int            `json:"max_holders"`

	BlockSeconds float64    `json:"block_seconds"`
	Seconds      float64    `json:"seconds"`
	Count        int        `json:"count"`
	URL          string     `json:"url"`
	Token        int64      `json:"token,string"`
	End          client.End `json:"end"`
	Reason       string     `json:"reason"`
	Limit        int        `json:"limit"`
	Cursor       string     `json:"cursor"`
	At           time.Time  `json:"at"`
	Blocked      bool       `json:"blocked"`
	Leases       []struct {
		Name  string `json:"name"`
		Token int64  `json:"token,string"`
	} `json:"leases"`
}

func (c command) options() client.Options {
	return client.Options{
		Owner: c.Owner, TTL: seconds(c.TTLSeconds), Wait: seconds(c.WaitSeconds), Keep: seconds(c.KeepSeconds), MaxHold: seconds(c.MaxHoldSeconds),
		History: c.History, BlockOn: c.BlockOn, Priority: c.Priority, Or: c.Or, Also: c.Also, Shared: c.Shared, MaxHolders: c.MaxHolders,
	}
}

type event struct {
	Event    string   `json:"event"`
	Name     string   `json:"name,omitempty"`
	Token    int64    `json:"token,string,omitempty"`
	Slot     *int     `json:"slot,omitempty"`
	Lost     bool     `json:"lost,omitempty"`
	Accepted bool     `json:"accepted,omitempty"`
	Outcome  string   `json:"outcome,omitempty"`
	Outcomes []string `json:"outcomes,omitempty"`
	Detail   string   `json:"detail,omitempty"`
	State    string   `json:"state,omitempty"`
	Holders  []holder `json:"holders,omitempty"`
	Waiters  []string `json:"waiters,omitempty"`
	Names    []string `json:"names,omitempty"`

	Previous   *hold    `json:"previous,omitempty"`
	BlockedBy  *hold    `json:"blocked_by,omitempty"`
	Holds      []*hold  `json:"holds,omitempty"`
	NextCursor string   `json:"next_cursor,omitempty"`
	Locks      []listed `json:"locks,omitempty"`
	MaxBytes   int64    `json:"max_bytes,omitempty"`
}

type holder struct {
	Owner string `json:"owner"`
	Token int64  `json:"token,string"`
}

type hold struct {
	Token       int64      `json:"token,string"`
	Owner       string     `json:"owner"`
	End         client.End `json:"end"`
	EndReason   string     `json:"end_reason"`
	ClearReason string     `json:"clear_reason"`
}

type listed struct {
	Name      string `json:"name"`
	BlockedBy *hold  `json:"blocked_by"`
	Finished  bool   `json:"finished"`
}

// outcomes is in the order in which errors are matched.
var outcomes = []struct {
	err  error
	name string
}{
	{nil, "done"}, {client.ErrLeaseLost, "lost"}, {errWorkFailed, "failed"}, {context.Canceled, "cancelled"},
	{client.ErrDeadlock, "deadlock"}, {client.ErrHeld, "held"}, {client.ErrBlocked, "blocked"},
	{client.ErrRevoked, "revoked"}, {client.ErrNotHolder, "not_holder"}, {client.ErrInvalid, "invalid"},
}

func outcomeOf(err error) string {
	for _, outcome := range outcomes {
		if errors.Is(err, outcome.err) {
			return outcome.name
		}
	}
	return "other"
}

// ending is an event of the given kind that says how a call ended.
func ending(kind string, err error) event {
	ended := event{Event: kind, Outcome: outcomeOf(err)}
	if err != nil {
		ended.Detail = err.Error()
	}
	if refusal, ok := errors.AsType[*client.Error](err); ok {
		ended.BlockedBy = summary(refusal.BlockedBy)
		ended.Holders = holdersOf(refusal.Holders)
	}
	return ended
}

func granted(lease client.Lease) event {
	return event{Name: lease.Name, Token: lease.Token, Slot: lease.Slot, Previous: summary(lease.Previous)}
}

func holdersOf(all []client.Holder) (holders []holder) {
	for _, h := range all {
		holders = append(holders, holder{Owner: h.Owner, Token: h.Token})
	}
	return holders
}

func summary(h *client.Hold) *hold {
	if h == nil {
		return nil
	}
	return &hold{Token: h.Token, Owner: h.Owner, End: h.End, EndReason: h.EndReason, ClearReason: h.ClearReason}
}

func emit(e event) {
	if err := json.NewEncoder(os.Stdout).Encode(e); err != nil {
		log.Fatal(err)
	}
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }
