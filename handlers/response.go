package handlers

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"example.com/zklock/internal/lock"
)

const (
	jsonType    = "application/json"
	problemType = "application/problem+json"
)

type holderBody struct {
	Token      lock.Token        `json:"token"`
	Mode       lock.Mode         `json:"mode"`
	Owner      string            `json:"owner"`
	Metadata   map[string]string `json:"metadata"`
	Principal  string            `json:"principal"`
	TTLSeconds float64           `json:"ttl_seconds"`
	AcquiredAt string            `json:"acquired_at"`
	RenewedAt  string            `json:"renewed_at"`
	ExpiresAt  string            `json:"expires_at"`

	// These appear only where they apply.
	MaxHolders int          `json:"max_holders,omitempty"`
	Slot       *int         `json:"slot,omitempty"`
	Names      []lock.Name  `json:"names,omitempty"`
	Revoked    bool         `json:"revoked,omitempty"`
	Finished   bool         `json:"finished,omitempty"`
	History    bool         `json:"history,omitempty"`
	BlockOn    lock.BlockOn `json:"block_on,omitempty"`
}

// blockerBody is a holder in a 409.
type blockerBody struct {
	Name lock.Name `json:"name,omitempty"`
	holderBody
}

type leaseBody struct {
	Name lock.Name `json:"name"`
	holderBody
	RenewAfterSeconds float64   `json:"renew_after_seconds"`
	WaitedSeconds     float64   `json:"waited_seconds"`
	Replayed          bool      `json:"replayed"`
	Previous          *holdBody `json:"previous,omitempty"`
}

type resultsBody struct {
	Results []resultBody `json:"results"`
}

// resultBody has the times of a renewal, or else the fields of a refusal.
type resultBody struct {
	Status            int       `json:"status"`
	TTLSeconds        float64   `json:"ttl_seconds,omitempty"`
	RenewAfterSeconds float64   `json:"renew_after_seconds,omitempty"`
	Code              lock.Code `json:"code,omitempty"`
	Detail            string    `json:"detail,omitempty"`
	Revoked           bool      `json:"revoked,omitempty"`
}

type waiterBody struct {
	Mode     lock.Mode `json:"mode"`
	Owner    string    `json:"owner"`
	Since    string    `json:"since"`
	Priority int       `json:"priority,omitempty"`
}

type stateBody struct {
	Name        lock.Name    `json:"name"`
	State       string       `json:"state"`
	Holders     []holderBody `json:"holders"`
	HolderCount int          `json:"holder_count"`
	Waiters     []waiterBody `json:"waiters"`
	WaiterCount int          `json:"waiter_count"`
	BlockedBy   *holdBody    `json:"blocked_by,omitempty"`
	Version     string       `json:"version"`
}

const stateBlocked = "blocked"

type pageBody struct {
	Locks      []stateBody `json:"locks"`
	NextCursor string      `json:"next_cursor,omitempty"`
}

type statusBody struct {
	Status string `json:"status"`
}

// noMetadata is encoded as {} where a nil map would be null. It is never written to.
var noMetadata = map[string]string{}

// showHolder leaves out the names that do not begin with one of the allowed prefixes.
func showHolder(h lock.Holder, allowed []string) holderBody {
	if h.Metadata == nil {
		h.Metadata = noMetadata
	}
	body := holderBody{
		Token:      h.Token,
		Mode:       h.Mode,
		Owner:      h.Owner,
		Metadata:   h.Metadata,
		Principal:  h.Principal,
		TTLSeconds: seconds(h.TTL),
		AcquiredAt: timestamp(h.AcquiredAt),
		RenewedAt:  timestamp(h.RenewedAt),
		ExpiresAt:  timestamp(h.ExpiresAt()),
		MaxHolders: h.MaxHolders,
		Names:      slices.DeleteFunc(slices.Clone(h.Names), func(n lock.Name) bool { return !n.Within(allowed) }),
		Revoked:    h.Revoked,
		Finished:   h.Finished,
		History:    h.History,
		BlockOn:    h.BlockOn,
	}
	if h.MaxHolders > 0 {
		body.Slot = new(h.Slot)
	}
	return body
}

func showHolders(holders []lock.Holder, allowed []string) []holderBody {
	shown := make([]holderBody, len(holders))
	for i, h := range holders {
		shown[i] = showHolder(h, allowed)
	}
	return shown
}

func (c *call) showBlockers(locks []lock.State) []blockerBody {
	shown := []blockerBody{}
	for _, state := range locks {
		if !c.several {
			state.Name = ""
		}
		for _, h := range state.Holders {
			shown = append(shown, blockerBody{state.Name, showHolder(h, c.access.Prefixes)})
		}
	}
	return shown
}

// showLease is for the holder, whose key covers all of its names.
func showLease(l lock.Lease) leaseBody {
	return leaseBody{
		Name:              l.Name,
		holderBody:        showHolder(l.Holder, nil),
		RenewAfterSeconds: seconds(l.RenewAfter()),
		// Rounded down, because the holder adds it to its deadline.
		WaitedSeconds: seconds(max(0, l.Waited).Truncate(10 * time.Millisecond)),
		Replayed:      l.Replayed,
		Previous:      showHold(l.Previous),
	}
}

func showResults(entries []entry) resultsBody {
	results := make([]resultBody, len(entries))
	for i, e := range entries {
		if r := e.refusal; r != nil {
			results[i] = resultBody{Status: outcomes[r.Code].status, Code: r.Code, Detail: r.Detail, Revoked: r.Revoked}
		} else {
			results[i] = resultBody{Status: http.StatusOK, TTLSeconds: seconds(e.ttl), RenewAfterSeconds: seconds(e.renewAfter)}
		}
	}
	return resultsBody{Results: results}
}

func showState(s lock.State, allowed []string) stateBody {
	body := stateBody{
		Name:        s.Name,
		State:       "free",
		Holders:     showHolders(s.Holders, allowed),
		HolderCount: s.HolderCount,
		Waiters:     make([]waiterBody, len(s.Waiters)),
		WaiterCount: s.WaiterCount,
		Version:     s.Version,
		BlockedBy:   showHold(s.BlockedBy),
	}
	if s.HolderCount > 0 {
		body.State = "held"
	} else if s.BlockedBy != nil {
		body.State = stateBlocked
	}
	for i, w := range s.Waiters {
		body.Waiters[i] = waiterBody{Mode: w.Mode, Owner: w.Owner, Since: timestamp(w.Since), Priority: w.Priority}
	}
	return body
}

func showPage(p lock.Page, allowed []string) pageBody {
	body := pageBody{Locks: make([]stateBody, len(p.Locks)), NextCursor: formatCursor(p.Next)}
	for i, s := range p.Locks {
		body.Locks[i] = showState(s, allowed)
	}
	return body
}

// seconds divides once. Duration.Seconds rounds twice, and would print 1.14 s
// as 1.1400000000000001.
func seconds(d time.Duration) float64 { return float64(d) / float64(time.Second) }

// timestamp adds the milliseconds itself. Package time is several times faster for
// its own layouts, and none of those has exactly three decimals.
func timestamp(t time.Time) string {
	text := t.UTC().AppendFormat(make([]byte, 0, 32), time.RFC3339)
	text = text[:len(text)-len("Z")]
	ms := t.Nanosecond() / int(time.Millisecond)
	return string(append(text, '.', byte('0'+ms/100), byte('0'+ms/10%10), byte('0'+ms%10), 'Z'))
}

// answerBody is any JSON that the API answers with.
type answerBody interface {
	leaseBody | resultsBody | holderBody | stateBody | pageBody | historyBody | usageBody | accessBody | statusBody | problemBody
}

func encodeJSON[T answerBody](buf *bytes.Buffer, body T) error {
	enc := json.NewEncoder(buf)
	enc.SetEscapeHTML(false) // people read these in terminals; nosniff keeps browsers from rendering them
	if err := enc.Encode(body); err != nil {
		return fmt.Errorf("encode the answer: %w", err)
	}
	return nil
}

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// sendJSON writes nothing if it returns an error.
func sendJSON[T answerBody](c *call, status int, contentType string, body T) error {
	buf := buffers.Get().(*bytes.Buffer)
	buf.Reset()
	err := encodeJSON(buf, body)
	if err == nil {
		c.send(status, contentType, buf.Bytes())
	}
	if buf.Cap() <= smallBodyBytes { // a page of locks may take megabytes
		buffers.Put(buf)
	}
	return err
}

// sendState is sendJSON for a state that thousands of watchers may share.
func sendState(c *call, state lock.State) error {
	// The shared encoding shows all the names of each grant, which this key may not be allowed to see.
	hasSeveralNames := func(h lock.Holder) bool { return len(h.Names) > 0 }
	if c.access.Prefixes != nil && slices.ContainsFunc(state.Holders, hasSeveralNames) {
		return sendJSON(c, http.StatusOK, jsonType, showState(state, c.access.Prefixes))
	}
	encoded, err := state.Encoding.Get(func() ([]byte, error) {
		var buf bytes.Buffer
		err := encodeJSON(&buf, showState(state, nil))
		return buf.Bytes(), err
	})
	if err == nil {
		c.send(http.StatusOK, jsonType, encoded)
	}
	return err
}
