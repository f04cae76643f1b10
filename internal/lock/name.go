package lock

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// Name identifies a lock: 1 to MaxNameBytes of UTF-8 in NFC, case-sensitive.
// A slash in it is an ordinary character.
type Name string

// ParseName normalises raw, or says why it cannot name a lock.
func ParseName(raw string) (Name, error) {
	if !utf8.ValidString(raw) {
		return "", Errorf(InvalidRequest, "the lock name is not valid UTF-8; percent-encode its UTF-8 bytes")
	}
	name := norm.NFC.String(raw)
	switch {
	case name == "":
		return "", Errorf(InvalidRequest, "the lock name is empty; put it in the path, as in /locks/account-42")
	case len(name) > MaxNameBytes:
		return "", Errorf(InvalidRequest, "the lock name is %d bytes long; shorten it to %d or fewer", len(name), MaxNameBytes)
	case strings.ContainsFunc(name, unicode.IsControl):
		return "", Errorf(InvalidRequest, "the lock name %q contains a control character; remove it", name)
	case strings.TrimSpace(name) != name:
		return "", Errorf(InvalidRequest, "the lock name %q begins or ends with white space; trim it", name)
	}
	for segment := range strings.SplitSeq(name, "/") {
		if segment == "" || segment == "." || segment == ".." {
			return "", Errorf(InvalidRequest,
				`the lock name %q has an empty, "." or ".." segment, which proxies rewrite; remove that segment`, name)
		}
	}
	return Name(name), nil
}

// ParsePrefix normalises the beginning of a name. It may be empty.
func ParsePrefix(raw string) (string, error) {
	if !utf8.ValidString(raw) {
		return "", Errorf(InvalidRequest, "the prefix is not valid UTF-8; percent-encode its UTF-8 bytes")
	}
	prefix := norm.NFC.String(raw)
	if len(prefix) > MaxNameBytes {
		return "", Errorf(InvalidRequest, "the prefix is %d bytes long, and no name has more than %d; shorten it", len(prefix), MaxNameBytes)
	}
	return prefix, nil
}
