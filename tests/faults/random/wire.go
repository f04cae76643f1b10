package random

import (
	"bytes"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"example.com/zklock/tests/faults/checker"
	"example.com/zklock/tests/harness"
)

// keylessPrefix begins the owner of an acquisition that sends no key.
const keylessPrefix = "keyless-"

func requestFor(op checker.Op) harness.Request {
	switch op.Kind {
	case checker.Acquire:
		claim := harness.Claim{TTL: op.TTL, Wait: op.Wait, Owner: op.Owner, MaxHolders: op.MaxHolders, Also: op.Also, KeepPlace: op.Keep}
		if !strings.HasPrefix(op.Owner, keylessPrefix) {
			claim.Key = op.Owner
		}
		claim.Priority = op.Priority
		claim.Or = op.Or
		claim.BlockOn = op.BlockOn
		claim.History = op.Recorded && op.BlockOn == "" // which implies it
		if op.Reason != "" {
			claim.Metadata = map[string]string{"reason": op.Reason}
		}
		if op.Shared {
			claim.Mode = "shared"
		}
		return harness.Acquire(op.Name, claim)
	case checker.Renew:
		if op.TTL != 0 {
			return harness.Lengthen(op.Name, op.Token, op.TTL)
		}
		return harness.Renew(op.Name, op.Token)
	case checker.Revoke:
		return harness.Revoke(op.Name, op.Token)
	case checker.Release:
		return withEnding(harness.Release(op.Name, op.Token), op)
	case checker.Finish:
		return withEnding(harness.Finish(op.Name, op.Token, op.TTL), op)
	case checker.Clear:
		return withEnding(harness.Clear(op.Name, op.Token), op)
	case checker.Recall:
		return harness.History(op.Name).Query("limit", strconv.Itoa(op.Page.Limit)).Query("cursor", op.Page.Cursor)
	case checker.List:
		if op.Page.OnlyBlocked {
			return harness.List(op.Name, op.Page.Limit, op.Page.Cursor).Query("state", "blocked")
		}
		return harness.List(op.Name, op.Page.Limit, op.Page.Cursor)
	default:
		if op.After != "" {
			return harness.Watch(op.Name, op.After, op.Wait)
		}
		return harness.Inspect(op.Name)
	}
}

// withEnding gives the release, the finish and the clearing of a token the same key.
func withEnding(r harness.Request, op checker.Op) harness.Request {
	if op.End != "" {
		r = r.Query("end", op.End)
	}
	if op.Reason != "" {
		r = r.Query("reason", op.Reason)
	}
	if op.Keyed {
		r = r.With("Idempotency-Key", fmt.Sprint("release-", op.Token))
	}
	return r
}

// decode copies an answer into op.
func decode(op *checker.Op, body []byte) error {
	// Most 410s say nothing more, and are too many to be worth decoding.
	mayBeRevoked := op.Status == http.StatusGone && bytes.Contains(body, []byte(`"revoked"`))
	if op.Status != http.StatusOK && op.Status != http.StatusAccepted && op.Status != http.StatusConflict && !mayBeRevoked {
		return nil
	}
	var answer struct {
		Name       string           `json:"name"`
		Token      int64            `json:"token"`
		Owner      string           `json:"owner"`
		Mode       string           `json:"mode"`
		TTL        float64          `json:"ttl_seconds"`
		Waited     float64          `json:"waited_seconds"`
		Replayed   bool             `json:"replayed"`
		Revoked    bool             `json:"revoked"`
		Limit      int              `json:"max_holders"`
		Slot       *int             `json:"slot"`
		Names      []string         `json:"names"`
		State      string           `json:"state"`
		Holders    []checker.Holder `json:"holders"`
		Count      int              `json:"holder_count"`
		Waiters    []checker.Waiter `json:"waiters"`
		Version    string           `json:"version"`
		Next       string           `json:"next_cursor"`
		Code       string           `json:"code"`
		AcquiredAt string           `json:"acquired_at"`
		Previous   *checker.Hold    `json:"previous"`
		BlockedBy  *checker.Hold    `json:"blocked_by"`
		Holds      []checker.Hold   `json:"holds"`
		Locks      []struct {
			BlockedBy *checker.Hold    `json:"blocked_by"`
			Name      string           `json:"name"`
			State     string           `json:"state"`
			Holders   []checker.Holder `json:"holders"`
			Count     int              `json:"holder_count"`
			Waiters   []checker.Waiter `json:"waiters"`
		} `json:"locks"`
	}
	if err := json.Unmarshal(body, &answer); err != nil {
		return fmt.Errorf("%v: unreadable answer %q: %w", op, body, err)
	}
	op.Held, op.Holders, op.Waiters = answer.State == "held", answer.Holders, answer.Waiters
	op.Waited, op.Replayed, op.Version = seconds(answer.Waited), answer.Replayed, answer.Version
	op.Previous = answer.Previous
	op.BlockedBy = answer.BlockedBy
	consistent := (answer.State == "blocked" || answer.Code == "blocked") == (op.BlockedBy != nil)
	asked := true
	switch {
	case op.Status == http.StatusGone:
		op.Revoked = answer.Revoked
	case op.Status == http.StatusConflict:
	case op.Kind == checker.Inspect:
		op.Unshown = answer.Count - len(answer.Holders)
	case op.Kind == checker.Revoke:
		asked = answer.Token == op.Token && answer.Revoked
	case op.Kind == checker.Acquire:
		op.Token, op.Lasts, op.Slot = answer.Token, seconds(answer.TTL), answer.Slot
		if op.Recorded {
			op.AcquiredAt = answer.AcquiredAt
		}
		if len(op.Or) > 0 {
			op.Granted = answer.Name
		}
		named := len(op.Also)+len(answer.Names) == 0 || len(op.Or) == 0 && slices.Equal(answer.Names, op.Names())
		asked = answer.Owner == op.Owner && (answer.Mode == "shared") == op.Shared && answer.Limit == op.MaxHolders && named
	case op.Kind == checker.Renew:
		op.Lasts, op.Slot = seconds(answer.TTL), answer.Slot
		asked = answer.Token == op.Token
	case op.Page != nil:
		op.Page = new(*op.Page)
		op.Page.Next = answer.Next
		op.Page.Holds = answer.Holds
		for _, l := range answer.Locks {
			consistent = consistent && (l.State == "blocked") == (l.BlockedBy != nil)
			op.Page.Entries = append(op.Page.Entries, checker.Entry{
				Name: l.Name, Held: l.State == "held", Holders: l.Holders, Unshown: l.Count - len(l.Holders), Waiters: l.Waiters, BlockedBy: l.BlockedBy,
			})
		}
	}
	if !consistent {
		return fmt.Errorf("%v: blocked_by must be there exactly if it says blocked: %s", op, body)
	}
	if !asked {
		return fmt.Errorf("%v: this is not the lease that was asked for: %s", op, body)
	}
	return nil
}

func seconds(s float64) time.Duration {
	return time.Duration(s * float64(time.Second)).Round(time.Microsecond)
}
