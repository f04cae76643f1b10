package client

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"
	"time"
)

// Renew restarts a lease from Grant. The renewal counts only if the previous
// lease still has time remaining when Renew returns.
func (c *Client) Renew(ctx context.Context, name string, token int64) (Lease, error) {
	req, err := renewal(name, token)
	if err != nil {
		return Lease{}, err
	}
	return retry(ctx, c, func(replica int32, timeout time.Duration) (Lease, error) {
		return c.fetchLease(ctx, replica, req, timeout)
	})
}

func renewal(name string, token int64) (request, error) {
	path, err := lockPath(name)
	return request{method: http.MethodPost, target: path, body: fmt.Appendf(nil, `{"token":%d}`, token)}, err
}

// Release ends the lease that has this token. It returns ErrNotHolder if that
// had ended already, unless one of its own attempts may be the reason.
func (c *Client) Release(ctx context.Context, name string, token int64) error {
	path, err := lockPath(name)
	if err != nil {
		return err
	}
	req := request{method: http.MethodDelete, target: fmt.Sprintf("%s?token=%d", path, token)}
	doubtful := false
	_, err = retry(ctx, c, func(replica int32, timeout time.Duration) ([]byte, error) {
		var sought, connected atomic.Bool // another kind of transport may report neither
		_, err := c.send(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
			GetConn: func(string) { sought.Store(true) },
			GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
		}), replica, req, timeout)
		if doubtful && errors.Is(err, ErrNotHolder) {
			return nil, nil
		}
		unsent := sought.Load() && !connected.Load()
		doubtful = doubtful || !unsent && !turnedAway(err)
		return nil, err
	})
	return err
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
