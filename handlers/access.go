package handlers

import (
	"context"
	"net/http"
	"strings"

	"example.com/zklock/internal/keys"
	"example.com/zklock/internal/lock"
)

// Keys gives the API keys in force.
type Keys interface {
	Get() *keys.Set
	// Observe calls see with the keys in force, and with each later set before Get
	// returns that one. No call begins or continues after stop has returned.
	Observe(see func(*keys.Set)) (stop func())
}

// anonymous is every caller of a replica without keys. It has no principal,
// so the store lets it renew and release any lease.
var anonymous = &keys.Access{Role: keys.Lock}

// requires admits to an endpoint only keys of at least this role. The endpoint
// checks the key's prefixes, once it has the name.
func (a *api) requires(role keys.Role, e endpoint) endpoint {
	return func(ctx context.Context, c *call) (err error) {
		c.role = role
		if a.keys == nil {
			c.access = anonymous
		} else if c.access, err = authorize(a.keys.Get(), c.r.Header, role); err != nil {
			return err
		}
		if !c.bodyLeft {
			c.capacity.Working(c.access.Principal)
		}
		return e(ctx, c)
	}
}

type accessBody struct {
	Principal string   `json:"principal"`
	Role      string   `json:"role"`
	Prefixes  []string `json:"prefixes,omitempty"`
}

// showAccess tells a caller what its own key confers.
func showAccess(_ context.Context, c *call) error {
	if _, err := decode(nil, c.r.URL.RawQuery, c.body); err != nil {
		return err
	}
	return sendJSON(c, http.StatusOK, jsonType, accessBody{Principal: c.access.Principal, Role: c.access.Role.String(), Prefixes: c.access.Prefixes})
}

// authorize returns what a known key confers even if its role is too low, for the log.
func authorize(set *keys.Set, h http.Header, role keys.Role) (*keys.Access, error) {
	access, err := authenticate(set, h)
	if err == nil && access.Role < role {
		err = lock.Errorf(lock.Forbidden, "this key of %q has the role %s; use one with the role %s", access.Principal, access.Role, role)
	}
	return access, err
}

// authenticate never repeats what was sent: it may be a key for somewhere else.
func authenticate(set *keys.Set, h http.Header) (*keys.Access, error) {
	sent := h["Authorization"]
	if len(sent) == 0 {
		return nil, lock.Errorf(unauthorized, "this replica needs an API key; send the header Authorization: Bearer KEY")
	}
	scheme, key, _ := strings.Cut(sent[0], " ")
	if key = strings.TrimSpace(key); len(sent) > 1 || key == "" || !strings.EqualFold(scheme, "Bearer") {
		return nil, lock.Errorf(unauthorized, "the Authorization header is malformed; send one, with the word Bearer, a space and the key")
	}
	access := set.Find(key)
	if access == nil {
		return nil, lock.Errorf(unauthorized, "the API key is unknown or revoked; send the key itself, not its hash, and check that this replica's keys file lists it")
	}
	return access, nil
}

func checkPrefixes(access *keys.Access, names ...lock.Name) error {
	for _, name := range names {
		if !name.Within(access.Prefixes) {
			return lock.Errorf(lock.Forbidden, "this key of %q covers only names that begin with one of %q; use another name or another key",
				access.Principal, access.Prefixes)
		}
	}
	return nil
}
