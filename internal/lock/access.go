package lock

import (
	"slices"
	"strings"
)

// Within reports whether the name begins with one of the prefixes. Nil stands
// for every name.
func (n Name) Within(prefixes []string) bool {
	return prefixes == nil || slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(string(n), prefix) })
}

// Check refuses to renew another principal's lease, even for an admin: that
// would keep alive a lease whose holder may be gone.
func (r Renewal) Check(h Holder) error {
	if r.Principal == "" || r.Principal == h.Principal {
		return h.checkNames(r.Allowed)
	}
	return Errorf(Forbidden, "token %d was granted to %s, not to %q; only a key of the holder's principal can renew it",
		h.Token, h.grantee(), r.Principal)
}

// Check refuses to release another principal's lease, except for an admin.
func (r Release) Check(h Holder) error {
	if r.Principal == "" || r.Principal == h.Principal || r.Admin {
		return h.checkNames(r.Allowed)
	}
	return Errorf(Forbidden, "token %d was granted to %s, not to %q; release it with the holder's key or an admin's",
		h.Token, h.grantee(), r.Principal)
}

// checkNames does not say which name is missing, since the caller may not see it.
func (h Holder) checkNames(allowed []string) error {
	if !slices.ContainsFunc(h.Names, func(n Name) bool { return !n.Within(allowed) }) {
		return nil
	}
	return Errorf(Forbidden, "token %d also holds a lock that this key does not cover; use a key that covers all of its names", h.Token)
}

func (h Holder) grantee() string {
	if h.Principal == "" {
		return "a caller without a key"
	}
	return `"` + h.Principal + `"`
}
