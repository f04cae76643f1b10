package handlers

import (
	"cmp"
	"context"
	"net/http"
	"strings"
	"unicode/utf8"

	"example.com/zklock/internal/keys"
	"example.com/zklock/internal/lock"
)

const namePrefix = "/locks/"

// What each operation accepts, in the query or the body.
var (
	acquireParams = params{ttlParam, ownerParam, metadataParam, modeParam, waitParam}
	renewParams   = params{tokenParam, ttlParam}
	releaseParams = params{tokenParam}
	inspectParams = params{afterParam, waitParam}
	listParams    = params{prefixParam, limitParam, cursorParam}
)

func (a *api) acquire(ctx context.Context, c *call) error {
	name, in, err := c.lockInput(acquireParams)
	if err != nil {
		return err
	}
	key, err := idempotencyKey(c.r.Header)
	if err != nil {
		return err
	}
	if in.wait.value > 0 {
		c.meter = a.meters.acquireWait
	}
	ctx, cancel := a.allowWait(ctx, c, in.wait.value)
	defer cancel()
	lease, err := a.store.Acquire(ctx, lock.Request{
		Name: name,
		Claim: lock.Claim{
			Mode:      cmp.Or(in.mode, lock.Exclusive),
			TTL:       cmp.Or(in.ttl, lock.DefaultTTL),
			Owner:     in.owner,
			Metadata:  in.metadata,
			Principal: c.access.Principal,
		},
		Key:     key,
		Wait:    in.wait.value,
		Arrived: c.arrived,
	})
	if err != nil {
		return err
	}
	c.token = lease.Token
	a.auditGrant(c, lease)
	return sendJSON(c, http.StatusOK, jsonType, showLease(lease))
}

func (a *api) renew(ctx context.Context, c *call) error {
	name, in, err := c.lockInput(renewParams)
	if err != nil {
		return err
	}
	if in.token == 0 {
		return invalid(`token is missing; POST renews a lease and needs its token, as in {"token":4294967329}; to acquire the lock, use PUT`)
	}
	c.token = in.token
	lease, err := a.store.Renew(ctx, lock.Renewal{Name: name, Token: in.token, TTL: in.ttl, Principal: c.access.Principal})
	if err != nil {
		return err
	}
	return sendJSON(c, http.StatusOK, jsonType, showLease(lease))
}

func (a *api) release(ctx context.Context, c *call) error {
	name, in, err := c.lockInput(releaseParams)
	if err != nil {
		return err
	}
	if in.token == 0 {
		return invalid("token is missing; send the token of the lease to release, as in ?token=4294967329")
	}
	c.token = in.token
	req := lock.Release{Name: name, Token: in.token, Principal: c.access.Principal, Admin: c.access.Role == keys.Admin}
	holder, err := a.store.Release(ctx, req)
	if err != nil {
		a.auditFailedRelease(c, req, err)
		return err
	}
	a.auditRelease(c, name, holder)
	c.sendStatus(http.StatusNoContent)
	return nil
}

func (a *api) inspect(ctx context.Context, c *call) error {
	name, in, err := c.lockInput(inspectParams)
	if err != nil {
		return err
	}
	var state lock.State
	switch {
	case in.after.given != in.wait.given:
		return invalid("after and wait_seconds go together; send the version that you last saw, and how long to wait for another")
	case in.wait.value == 0:
		state, err = a.store.Inspect(ctx, name)
	default:
		c.meter = a.meters.watch
		ctx, cancel := a.allowWait(ctx, c, in.wait.value)
		defer cancel()
		state, err = a.store.Watch(ctx, name, in.after.value, c.arrived.Add(in.wait.value))
	}
	if err != nil {
		return err
	}
	return sendState(c, state)
}

func (a *api) list(ctx context.Context, c *call) error {
	in, err := decode(listParams, c.r.URL.RawQuery, c.body)
	if err != nil {
		return err
	}
	page, err := a.store.List(ctx, lock.Query{
		Prefix: in.prefix, After: in.cursor, Limit: cmp.Or(in.limit, lock.DefaultPageSize), Allowed: c.access.Prefixes,
	})
	if err != nil {
		return err
	}
	return sendJSON(c, http.StatusOK, jsonType, showPage(page))
}

// lockInput reads a request to /locks/{name}. The name comes from URL.Path,
// which is always decoded exactly once; chi's wildcard is sometimes decoded and
// sometimes not.
func (c *call) lockInput(accepted params) (lock.Name, input, error) {
	name, err := lock.ParseName(strings.TrimPrefix(c.r.URL.Path, namePrefix))
	if err == nil {
		err = c.checkPrefix(name)
	}
	if err != nil {
		return "", input{}, err
	}
	in, err := decode(accepted, c.r.URL.RawQuery, c.body)
	return name, in, err
}

func idempotencyKey(h http.Header) (string, error) {
	keys := h["Idempotency-Key"]
	if len(keys) == 0 {
		return "", nil
	}
	key := keys[0]
	for _, other := range keys[1:] {
		if other != key {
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
