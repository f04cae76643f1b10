package handlers

import (
	"context"
	"net/http"
	"strings"

	"example.com/zklock/internal/keys"
	"example.com/zklock/internal/lock"
)

// anonymous is every caller of a replica without keys. It has no principal,
// so the store lets it renew and release any lease.
var anonymous = &keys.Access{Role: keys.Lock}

// requires admits to an endpoint only keys of at least this role. The endpoint
// checks the key's prefixes, once it has the name.
func (a *api) requires(role keys.Role, e endpoint) endpoint {
	return func(ctx context.Context, c *call) (err error) {
		if c.access, err = a.authenticate(c.r.Header); err != nil {
			c.w.Header().Set("WWW-Authenticate", `Bearer realm="zklock"`)
			return err
		}
		if c.access.Role < role {
			return lock.Errorf(lock.Forbidden, "this key of %q has the role %s; use one with the role %s", c.access.Principal, c.access.Role, role)
		}
		return e(ctx, c)
	}
}

// authenticate never repeats what was sent: it may be a key for somewhere else.
func (a *api) authenticate(h http.Header) (*keys.Access, error) {
	if a.keys == nil {
		return anonymous, nil
	}
	sent := h["Authorization"]
	if len(sent) == 0 {
		return nil, lock.Errorf(unauthorized, "this replica needs an API key; send the header Authorization: Bearer KEY")
	}
	scheme, key, _ := strings.Cut(sent[0], " ")
	if key = strings.TrimSpace(key); len(sent) > 1 || key == "" || !strings.EqualFold(scheme, "Bearer") {
		return nil, lock.Errorf(unauthorized, "the Authorization header is malformed; send one, with the word Bearer, a space and the key")
	}
	access := a.keys().Find(key)
	if access == nil {
		return nil, lock.Errorf(unauthorized, "the API key is unknown or revoked; send the key itself, not its hash, and check that this replica's keys file lists it")
	}
	return access, nil
}

func (c *call) checkPrefix(name lock.Name) error {
	if name.Within(c.access.Prefixes) {
		return nil
	}
	return lock.Errorf(lock.Forbidden, "this key of %q covers only names that begin with one of %q; use another name or another key",
		c.access.Principal, c.access.Prefixes)
}
