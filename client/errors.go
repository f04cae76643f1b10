package client

import (
	"errors"
	"fmt"
	"net/http"
	"time"
)

// Match these with errors.Is.
var (
	// ErrHeld means that others had the lock until the wait ended.
	ErrHeld = errors.New("the lock is held")
	// ErrDeadlock means that the request could only have waited for the caller's own hold: its
	// context is that of a [Client.Do] whose lock keeps it out. The error also matches ErrHeld.
	ErrDeadlock = errors.New("the request could only wait for itself")
	// ErrBlocked means that an earlier hold ended badly, and that nobody had cleared the
	// lock when the wait ended. It does not match ErrHeld. Error.BlockedBy is the hold.
	ErrBlocked = errors.New("the lock is blocked")
	// ErrNotHolder means that the token's lease has expired, or was released or revoked.
	ErrNotHolder = errors.New("the token does not hold the lock")
	// ErrRevoked means that the lease can no longer be renewed. It is good until
	// the deadline that it had. Stop the work and release, to pass the lock on early.
	ErrRevoked = errors.New("the token was revoked")
	// ErrDenied means that the API key is missing, unknown, or not allowed to do this.
	ErrDenied = errors.New("not permitted")
	// ErrInvalid means that the request is wrong, and that repeating it will not help.
	ErrInvalid = errors.New("invalid request")
	// ErrUnsupported matches no error.
	//
	// Deprecated: A replica's refusal of a parameter that it does not know is ErrInvalid.
	ErrUnsupported = errors.New("the replica is too old for the request")
	// ErrUnavailable means that no replica gave a usable answer in time. The
	// operation may or may not have happened.
	ErrUnavailable = errors.New("the lock service is unavailable")
	// ErrOverQuota means that the storage or the waiting slots that the API key's principal
	// may use had run out, for as long as the call retried. The error also matches
	// ErrUnavailable, or ErrHeld or ErrBlocked if it is in Error.NotQueued.
	ErrOverQuota = errors.New("over quota")
	// ErrLeaseLost is why a lock's context ends when the work must stop. The
	// error also matches ErrNotHolder if the lock is gone already, ErrRevoked if it was
	// revoked, and ErrMaxHold if that is over. Otherwise the lease was not renewed in time,
	// and at most the stop margin is left.
	ErrLeaseLost = errors.New("the lease is lost")
	// ErrMaxHold means that Options.MaxHold is over.
	ErrMaxHold = errors.New("it has reached its MaxHold")
	// ErrNotKept means that the work is done, but that the lock may not stay taken for
	// Options.Keep, so somebody may do the work again. The error also matches its cause.
	ErrNotKept = errors.New("the lock was not kept")
	// ErrReleased is why a lock's context ends on Release.
	ErrReleased = errors.New("the lock was released")
)

// deadlockCode is the client's own. The service never sends it.
const deadlockCode = "deadlock"

// Error is a refusal by the service, or by a proxy in front of it.
type Error struct {
	Status     int           `json:"status"`
	Code       string        `json:"code"` // empty if the answer was not the service's
	Detail     string        `json:"detail"`
	RequestID  string        `json:"request_id"`
	Holders    []Holder      `json:"holders,omitempty"`    // with ErrHeld; empty between two holders
	BlockedBy  *Hold         `json:"blocked_by,omitempty"` // with ErrBlocked
	Revoked    bool          `json:"revoked,omitempty"`    // with ErrNotHolder
	RetryAfter time.Duration `json:"-"`
	// NotQueued is set with ErrHeld or ErrBlocked if the call spent the end of its wait outside
	// the lock's queue. It is the failure that kept it out, such as a 429.
	NotQueued error `json:"-"`
}

func (e *Error) Error() string {
	if e.Code == "" {
		return fmt.Sprintf("HTTP %d %s: %s", e.Status, http.StatusText(e.Status), e.Detail)
	}
	if e.NotQueued != nil {
		return fmt.Sprintf("%s; the call could not queue for it: %v", e.Detail, e.NotQueued)
	}
	return e.Detail
}

// Is matches the error with the package's variables.
func (e *Error) Is(target error) bool {
	switch target {
	case ErrHeld:
		return e.Code == "held" || e.Code == deadlockCode
	case ErrDeadlock:
		return e.Code == deadlockCode
	case ErrBlocked:
		return e.Code == "blocked"
	case ErrNotHolder:
		return e.Code == "not_holder"
	case ErrRevoked:
		return e.Revoked
	case ErrOverQuota:
		return e.Code == "over_quota" || errors.Is(e.NotQueued, ErrOverQuota)
	case ErrUnavailable:
		return e.Code == "over_quota"
	case ErrDenied:
		return e.Status == http.StatusUnauthorized || e.Status == http.StatusForbidden
	case ErrInvalid:
		return e.Status == http.StatusBadRequest || e.Status == http.StatusRequestEntityTooLarge ||
			e.Status == http.StatusUnprocessableEntity
	}
	return false
}

// taken reports whether a refusal is one that waiting may cure.
func taken(err error) bool { return errors.Is(err, ErrHeld) || errors.Is(err, ErrBlocked) }

// transient reports whether another attempt may fare better.
func transient(err error) bool {
	if refusal, ok := errors.AsType[*Error](err); ok {
		return refusal.Status >= 500 || refusal.Status == http.StatusTooManyRequests || refusal.Status == http.StatusRequestTimeout
	}
	return err != nil && !errors.Is(err, ErrInvalid)
}
