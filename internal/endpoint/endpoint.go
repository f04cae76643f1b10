// Package endpoint reads what a caller needs to reach a replica: its URL, an
// API key and certificates. No error repeats a key or a password.
package endpoint

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
)

// ParseURL reads the URL of a replica. It may have a path, as behind a proxy, but
// no user name, query or fragment. White space around it is ignored.
func ParseURL(text string) (*url.URL, error) {
	if strings.Contains(text, "@") {
		return nil, errors.New("a URL has a user name in it; leave that out, and use an API key")
	}
	u, err := url.Parse(strings.TrimSpace(text))
	if err != nil || !IsHTTP(u) || strings.ContainsAny(text, "?#") {
		return nil, fmt.Errorf("%q is not a replica's URL; write it like http://127.0.0.1:8080", text)
	}
	return u, nil
}

// IsHTTP reports whether a URL has a host and the scheme http or https.
func IsHTTP(u *url.URL) bool {
	return u.Hostname() != "" && (u.Scheme == "http" || u.Scheme == "https")
}

// CheckAPIKey refuses a key that cannot be sent as a bearer token. An empty key is fine.
func CheckAPIKey(key string) error {
	if strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return errors.New("the API key has white space or a character outside ASCII; give the key alone")
	}
	return nil
}
