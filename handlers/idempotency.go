package handlers

import (
	"net/http"
	"strings"
	"unicode/utf8"

	"example.com/zklock/internal/lock"
)

func idempotencyKey(h http.Header) (string, error) {
	keys := h["Idempotency-Key"]
	if len(keys) == 0 {
		return "", nil
	}
	key := unquoteKey(keys[0])
	for _, other := range keys[1:] {
		if unquoteKey(other) != key {
			return "", invalid("there are two different Idempotency-Key headers; send one")
		}
	}
	switch {
	case key == "":
		return "", invalid("the Idempotency-Key header is empty; send a fresh random value, or leave the header out")
	case len(key) > lock.MaxKeyBytes:
		return "", invalid("the Idempotency-Key is %d bytes long; shorten it to %d or fewer", len(key), lock.MaxKeyBytes)
	case !utf8.ValidString(key):
		return "", invalid("the Idempotency-Key is not valid UTF-8; send text, such as a UUID")
	}
	return key, nil
}

// unquoteKey returns the text of a structured-field string (RFC 9651, section
// 3.3.3). Any other value is a key as it stands.
func unquoteKey(value string) string {
	if len(value) < 2 || value[0] != '"' || value[len(value)-1] != '"' {
		return value
	}
	var key strings.Builder
	escaped := false
	for _, b := range []byte(value[1 : len(value)-1]) {
		printable := ' ' <= b && b <= '~'
		badEscape := escaped && b != '"' && b != '\\'
		bareQuote := !escaped && b == '"'
		switch {
		case !printable || badEscape || bareQuote:
			return value
		case !escaped && b == '\\':
			escaped = true
		default:
			key.WriteByte(b)
			escaped = false
		}
	}
	if escaped {
		return value
	}
	return key.String()
}
