package client

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync/atomic"
	"time"
)

// Release ends the lease that has this token. It returns ErrNotHolder if that
// had ended already, unless one of its own attempts may be the reason.
func (c *Client) Release(ctx context.Context, name string, token int64) error {
	return c.ReleaseWithReason(ctx, name, token, "")
}

// ReleaseWithReason is Release with up to 255 bytes for the service's audit line.
func (c *Client) ReleaseWithReason(ctx context.Context, name string, token int64, reason string) error {
	path, err := lockPath(name)
	if err != nil {
		return err
	}
	// With the key, a repeat of a release that worked succeeds too, even one that
	// a proxy makes. That lasts only for some seconds, and older replicas ignore
	// the key, so we also keep track of our own repeats.
	req := request{
		method: http.MethodDelete, key: rand.Text(), success: http.StatusNoContent,
		target: fmt.Sprintf("%s?token=%d%s", path, token, reasonParameter(reason)),
	}
	doubtful := false
	_, err = retry(ctx, c, func(replica int32, timeout time.Duration) ([]byte, error) {
		var sought, connected, repeated atomic.Bool // Another kind of transport may report nothing.
		_, err := c.send(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
			GetConn: func(string) { sought.Store(true); repeated.Store(connected.Load()) },
			GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
		}), replica, req, timeout)
		// Go's transport itself repeats a request with a key if its connection breaks.
		doubtful = doubtful || repeated.Load()
		if doubtful && errors.Is(err, ErrNotHolder) {
			return nil, nil
		}
		unsent := sought.Load() && !connected.Load()
		doubtful = doubtful || !unsent && !turnedAway(err)
		return nil, err
	})
	return err
}

// Revoke stops the renewals of the lease that has this token, and returns its
// holder. The lock passes on when that holder releases or its lease ends, so
// unlike a Release of somebody else's token, it never lets two holders overlap.
// The reason, which may be empty, goes into the service's audit line.
func (c *Client) Revoke(ctx context.Context, name string, token int64, reason string) (Holder, error) {
	path, err := lockPath(name)
	if err != nil {
		return Holder{}, err
	}
	req := request{
		method: http.MethodDelete, success: http.StatusAccepted,
		target: fmt.Sprintf("%s?token=%d&revoke=true%s", path, token, reasonParameter(reason)),
	}
	return retry(ctx, c, func(replica int32, timeout time.Duration) (Holder, error) {
		return fetch[Holder](ctx, c, replica, req, timeout)
	})
}

func reasonParameter(reason string) string {
	if reason == "" {
		return ""
	}
	return "&reason=" + url.QueryEscape(reason)
}

// discard releases a grant that nobody will use. If that fails, the grant expires.
func (c *Client) discard(ctx context.Context, name string, token int64) {
	ctx, cancel := c.cleanUpContext(ctx)
	defer cancel()
	_ = c.Release(ctx, name, token)
}

// cleanUpContext outlives its parent, by enough to try a second replica.
func (c *Client) cleanUpContext(parent context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(parent), c.cfg.AttemptTimeout+time.Second)
}

// turnedAway reports whether a failed request is known to have done nothing.
func turnedAway(err error) bool {
	if refusal, ok := errors.AsType[*Error](err); ok {
		return refusal.Status == http.StatusTooManyRequests
	}
	// TLS 1.3 refuses a client certificate with an alert, once the client has connected.
	failure, ok := errors.AsType[*net.OpError](err)
	return ok && (failure.Op == "dial" || failure.Op == "remote error")
}
