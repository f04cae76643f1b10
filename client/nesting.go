package client

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"

	"golang.org/x/text/unicode/norm"

	"example.com/zklock/internal/lock"
)

// enclosing is a call of Do whose work is under way, with those around it.
type enclosing struct {
	lock  *Lock
	outer *enclosing
}

type enclosingKey struct{}

func enclose(ctx context.Context, l *Lock) context.Context {
	return context.WithValue(ctx, enclosingKey{}, &enclosing{lock: l, outer: enclosingOf(ctx)})
}

// Detach is context.WithoutCancel for a goroutine that outlives the work of [Client.Do]. With
// the result, or a context made from it, that goroutine may wait for the work's lock.
func Detach(ctx context.Context) context.Context {
	return context.WithValue(context.WithoutCancel(ctx), enclosingKey{}, nil)
}

func enclosingOf(ctx context.Context) *enclosing {
	if ctx.Done() == nil {
		return nil // context.WithoutCancel has detached the caller, which may outlive the work.
	}
	e, _ := ctx.Value(enclosingKey{}).(*enclosing)
	return e
}

// checkNesting refuses a request that the caller's own holds keep out. Its context would
// end before they are released, so it could never be granted.
func (c *Client) checkNesting(ctx context.Context, name string, opts Options) error {
	var inTheWay *Lock
	for _, choice := range slices.Concat([]string{name}, opts.Or) {
		inTheWay = nil
		for _, needed := range slices.Concat([]string{choice}, opts.Also) {
			inTheWay = cmp.Or(inTheWay, c.ownHoldInTheWay(ctx, needed, opts))
		}
		if inTheWay == nil {
			return nil
		}
	}
	return &Error{
		Status: http.StatusConflict, Code: deadlockCode, Holders: []Holder{inTheWay.Lease().Holder},
		Detail: fmt.Sprintf("the request for %q could only wait for itself, since it comes from work that holds %q; "+
			"use the hold that it has, or client.Detach in a goroutine that outlives the work",
			name, inTheWay.name),
	}
}

// ownHoldInTheWay returns an enclosing hold that keeps the request from one name, or nil.
func (c *Client) ownHoldInTheWay(ctx context.Context, name string, opts Options) *Lock {
	crowd := lock.Crowd{}.With(opts.terms())
	for e := enclosingOf(ctx); e != nil; e = e.outer {
		l := e.lock
		if !c.hasSameService(l.client) || !l.covers(name) || l.Err() != nil {
			continue
		}
		crowd = crowd.With(l.opts.terms())
		if opts.terms().Conflicts(l.opts.terms()) || !crowd.Fits() {
			return l
		}
	}
	return nil
}

func (c *Client) hasSameService(other *Client) bool {
	return c.double == other.double &&
		slices.ContainsFunc(c.cfg.URLs, func(url string) bool { return slices.Contains(other.cfg.URLs, url) })
}

func (l *Lock) covers(name string) bool {
	name = norm.NFC.String(name)
	return name == l.name || slices.ContainsFunc(l.opts.Also, func(also string) bool { return norm.NFC.String(also) == name })
}
