package handlers

import (
	"encoding/base64"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"example.com/zklock/internal/lock"
)

// input holds every parameter of every operation. A zero value means absent.
// A new parameter is a field here, a line below, and a place in an operation's list.
type input struct {
	ttl      time.Duration
	owner    string
	metadata map[string]string
	mode     lock.Mode
	token    lock.Token
	prefix   string
	limit    int
	cursor   lock.Name
	wait     optional[time.Duration]
	after    optional[string]
	skip     lock.Skip

	maxHolders int
	also       []lock.Name
	or         []lock.Name
	priority   int
	keepPlace  time.Duration
	revoke     bool
	reason     string

	history     optional[bool]
	blockOn     lock.BlockOn
	end         lock.End
	keep        time.Duration
	clear       bool
	onlyBlocked bool
	before      lock.Token // a history's cursor
	at          time.Time

	leases []entry   // An empty list is not nil.
	name   lock.Name // of one of those
}

// optional is for a parameter whose zero value is not the same as its absence.
type optional[T comparable] struct {
	value T
	given bool
}

var (
	ttlParam      = scalar("ttl_seconds", numberKind, parseTTL, func(in *input) *time.Duration { return &in.ttl })
	ownerParam    = scalar("owner", stringKind, parseOwner, func(in *input) *string { return &in.owner })
	modeParam     = scalar("mode", stringKind, parseMode, func(in *input) *lock.Mode { return &in.mode })
	tokenParam    = scalar("token", numberKind, parseToken, func(in *input) *lock.Token { return &in.token })
	prefixParam   = scalar("prefix", stringKind, lock.ParsePrefix, func(in *input) *string { return &in.prefix })
	limitParam    = scalar("limit", numberKind, parseLimit, func(in *input) *int { return &in.limit })
	cursorParam   = scalar("cursor", stringKind, parseCursor, func(in *input) *lock.Name { return &in.cursor })
	waitParam     = scalar("wait_seconds", numberKind, parseWait, func(in *input) *optional[time.Duration] { return &in.wait })
	afterParam    = scalar("after", stringKind, parseAfter, func(in *input) *optional[string] { return &in.after })
	metadataParam = param{name: "metadata", kind: metadataKind}

	maxHoldersParam = scalar("max_holders", numberKind, parseMaxHolders, func(in *input) *int { return &in.maxHolders })
	keepPlaceParam  = scalar("keep_place_seconds", numberKind, parseKeepPlace, func(in *input) *time.Duration { return &in.keepPlace })
	revokeParam     = scalar("revoke", boolKind, parseRevoke, func(in *input) *bool { return &in.revoke })
	reasonParam     = scalar("reason", stringKind, parseReason, func(in *input) *string { return &in.reason })
	priorityParam   = scalar("priority", numberKind, parsePriority, func(in *input) *int { return &in.priority })
	alsoParam       = param{name: "also", kind: namesKind, names: func(in *input) *[]lock.Name { return &in.also }}
	orParam         = param{name: "or", kind: namesKind, names: func(in *input) *[]lock.Name { return &in.or }}

	historyParam    = scalar("history", boolKind, parseHistory, func(in *input) *optional[bool] { return &in.history })
	blockOnParam    = scalar("block_on", stringKind, parseBlockOn, func(in *input) *lock.BlockOn { return &in.blockOn })
	endParam        = scalar("end", stringKind, parseEnd, func(in *input) *lock.End { return &in.end })
	keepParam       = scalar("keep_seconds", numberKind, parseKeep, func(in *input) *time.Duration { return &in.keep })
	clearParam      = scalar("clear", boolKind, parseClear, func(in *input) *bool { return &in.clear })
	stateParam      = scalar("state", stringKind, parseState, func(in *input) *bool { return &in.onlyBlocked })
	holdCursorParam = scalar("cursor", stringKind, parseHoldCursor, func(in *input) *lock.Token { return &in.before })
	atParam         = scalar("at", stringKind, parseAt, func(in *input) *time.Time { return &in.at })

	leasesParam = param{name: "leases", kind: leasesKind}
	nameParam   = scalar("name", stringKind, parseEntryName, func(in *input) *lock.Name { return &in.name })
)

// kind is what a parameter looks like in JSON.
type kind string

const (
	stringKind   kind = "a string"
	numberKind   kind = "a number"      // which may be quoted
	boolKind     kind = "true or false" // which may be quoted
	metadataKind kind = "an object of strings"
	namesKind    kind = `an array of names, as in ["account-7"]`
	leasesKind   kind = "an array of objects, as in " + leasesExample
)

type param struct {
	name string
	kind kind
	// set stores a scalar. If again, the query gave it too, and the two must agree.
	set func(in *input, text string, again bool) error
	// names is the field of a namesKind.
	names func(*input) *[]lock.Name
}

// params has at most 64 members: a decoder keeps a bit for each.
type params []param

func scalar[T comparable](name string, k kind, parse func(string) (T, error), field func(*input) *T) param {
	return param{name: name, kind: k, set: func(in *input, text string, again bool) error {
		value, err := parse(text)
		if err != nil {
			return err
		}
		if again && *field(in) != value {
			return invalid("%s has one value in the query and another in the body; send it once", name)
		}
		*field(in) = value
		return nil
	}}
}

func parseTTL(text string) (time.Duration, error) {
	return parseSeconds("ttl_seconds", text, lock.MinTTL, lock.MaxTTL, lock.TTLOutOfRange)
}

func parseWait(text string) (optional[time.Duration], error) {
	wait, err := parseSeconds("wait_seconds", text, 0, lock.MaxWait, lock.InvalidRequest)
	return optional[time.Duration]{wait, true}, err
}

func parseKeepPlace(text string) (time.Duration, error) {
	return parseSeconds("keep_place_seconds", text, 0, lock.MaxKeepPlace, lock.InvalidRequest)
}

func parseKeep(text string) (time.Duration, error) {
	return parseSeconds("keep_seconds", text, 0, lock.MaxTTL, lock.InvalidRequest)
}

// parseAfter takes any text: one that is no version differs from them all.
func parseAfter(text string) (optional[string], error) { return optional[string]{text, true}, nil }

// The bounds on a decimal's length and exponent keep exact arithmetic cheap.
const maxDecimalBytes = 64

var decimal = regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?$`)

// parseSeconds rounds up to a millisecond, so that a lease is never shorter
// than was asked.
//
// It needs exact arithmetic, because all replicas must round a TTL
// alike, or a repeat of a request could be refused as a different one. In a float64,
// 2.007 s is over 2007 ms. time.ParseDuration refuses exponents, with which JSON
// libraries write small numbers, and it rounds down.
func parseSeconds(name, text string, least, most time.Duration, outOfRange lock.Code) (time.Duration, error) {
	if n, err := strconv.ParseInt(text, 10, 32); err == nil {
		if d := time.Duration(n) * time.Second; least <= d && d <= most {
			return d, nil
		}
	}
	var exact *big.Rat
	if len(text) <= maxDecimalBytes && decimal.MatchString(text) {
		exact, _ = new(big.Rat).SetString(text)
	}
	if exact == nil {
		return 0, invalid("%s is %s; send a plain number of seconds, such as 10 or 2.5", name, quote(text))
	}
	exact.Mul(exact, big.NewRat(1000, 1))
	if exact.Cmp(big.NewRat(least.Milliseconds(), 1)) < 0 || exact.Cmp(big.NewRat(most.Milliseconds(), 1)) > 0 {
		return 0, lock.Errorf(outOfRange, "%s is %s; choose from %g to %g seconds", name, text, seconds(least), seconds(most))
	}
	millis := new(big.Int).Quo(exact.Num(), exact.Denom()).Int64()
	if !exact.IsInt() {
		millis++
	}
	return time.Duration(millis) * time.Millisecond, nil
}

// parseWhole reads digits, and also the "12.0" of a language that keeps numbers
// as floats, while a float is still exact. It refuses exponents: 4.29497e+09 is
// a rounded token, and could be somebody else's.
func parseWhole(text string) (n int64, ok bool) {
	digits, fraction, wasFloat := strings.Cut(text, ".")
	n, err := strconv.ParseInt(digits, 10, 64)
	exactFloat := strings.Trim(fraction, "0") == "" && n < 1<<53
	return n, err == nil && (!wasFloat || exactFloat)
}

func parseToken(text string) (lock.Token, error) {
	n, ok := parseWhole(text)
	if !ok || n < 1 {
		return 0, invalid("token is %s; send the positive 64-bit integer that PUT returned, digit for digit", quote(text))
	}
	return lock.Token(n), nil
}

// parseEntryName takes an empty name for a missing one.
func parseEntryName(text string) (lock.Name, error) {
	if text == "" {
		return "", nil
	}
	return lock.ParseName(text)
}

func parseLimit(text string) (int, error) {
	n, ok := parseWhole(text)
	if !ok || n < 1 || n > lock.MaxPageSize {
		return 0, invalid("limit is %s; send a whole number from 1 to %d", quote(text), lock.MaxPageSize)
	}
	return int(n), nil
}

func parseMaxHolders(text string) (int, error) {
	n, ok := parseWhole(text)
	if !ok || n < 1 || n > lock.MaxLimit {
		return 0, invalid("max_holders is %s; send a whole number from 1 to %d, or leave it out for no limit", quote(text), lock.MaxLimit)
	}
	return int(n), nil
}

func parsePriority(text string) (int, error) {
	n, ok := parseWhole(strings.TrimSpace(text)) // a query turns a plus into a space
	if !ok || n < -lock.MaxPriority || n > lock.MaxPriority {
		return 0, invalid("priority is %[1]s; send a whole number from -%[2]d to %[2]d, where a higher one goes first", quote(text), lock.MaxPriority)
	}
	return int(n), nil
}

func parseRevoke(text string) (bool, error) {
	return parseFlag("revoke", text, "to release at once")
}

func parseClear(text string) (bool, error) { return parseFlag("clear", text, "to release a lease") }

func parseHistory(text string) (optional[bool], error) {
	history, err := parseFlag("history", text, "to keep no record")
	return optional[bool]{history, true}, err
}

func parseFlag(name, text, without string) (bool, error) {
	flag, err := strconv.ParseBool(text)
	if err != nil {
		return false, invalid("%[1]s is %[2]s; send %[1]s=true, or leave it out %[3]s", name, quote(text), without)
	}
	return flag, nil
}

func parseBlockOn(text string) (lock.BlockOn, error) {
	on := lock.BlockOn(text)
	if on != lock.OnExpiry && on != lock.OnFailure {
		return "", invalid("block_on is %s; send %q, or %q, which includes that", quote(text), lock.OnExpiry, lock.OnFailure)
	}
	return on, nil
}

func parseEnd(text string) (lock.End, error) {
	end := lock.End(text)
	if end != lock.Released && end != lock.Failed && end != lock.Forced {
		return "", invalid("end is %s; send %q, %q or %q", quote(text), lock.Released, lock.Failed, lock.Forced)
	}
	return end, nil
}

func parseState(text string) (onlyBlocked bool, err error) {
	if text != stateBlocked {
		return false, invalid("state is %s; send %q, or leave it out to list every lock in use", quote(text), stateBlocked)
	}
	return true, nil
}

func parseReason(text string) (string, error) {
	if len(text) > lock.MaxReasonBytes {
		return "", invalid("reason is %d bytes long; shorten it to %d or fewer", len(text), lock.MaxReasonBytes)
	}
	return text, nil
}

func parseOwner(text string) (string, error) {
	if len(text) > lock.MaxOwnerBytes {
		return "", invalid("owner is %d bytes long; shorten it to %d or fewer", len(text), lock.MaxOwnerBytes)
	}
	return text, nil
}

func parseMode(text string) (lock.Mode, error) {
	mode := lock.Mode(text)
	if mode != lock.Exclusive && mode != lock.Shared {
		return "", invalid("mode is %s; send %q or %q", quote(text), lock.Exclusive, lock.Shared)
	}
	return mode, nil
}

// cursorMark keeps a lock's name, sent as a cursor by mistake, from decoding.
const cursorMark = "c1."

func formatCursor(after lock.Name) string {
	if after == "" {
		return ""
	}
	return cursorMark + base64.RawURLEncoding.EncodeToString([]byte(after))
}

// parseCursor takes "" for the first page, which is how paging loops begin.
func parseCursor(text string) (lock.Name, error) {
	if text == "" {
		return "", nil
	}
	encoded, marked := strings.CutPrefix(text, cursorMark)
	after, err := base64.RawURLEncoding.Strict().DecodeString(encoded)
	couldBeName := len(after) > 0 && len(after) <= lock.MaxNameBytes && utf8.Valid(after)
	if !marked || err != nil || !couldBeName {
		return "", invalid("cursor %s did not come from this service; send a page's next_cursor unchanged", quote(text))
	}
	return lock.Name(after), nil
}
