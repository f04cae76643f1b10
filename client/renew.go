package client

import (
	"context"
	"fmt"
	"net/http"
	"time"
)

// Renew restarts a lease from Grant. The renewal counts only if the previous
// lease still has time remaining when Renew returns.
func (c *Client) Renew(ctx context.Context, name string, token int64) (Lease, error) {
	req, err := renewal(name, token)
	if err != nil {
		return Lease{}, err
	}
	return c.renew(ctx, req)
}

// Lengthen is Renew with a new TTL, which later renewals keep. It returns
// ErrInvalid if the lease has a longer one already.
func (c *Client) Lengthen(ctx context.Context, name string, token int64, ttl time.Duration) (Lease, error) {
	req, err := renewal(name, token)
	if err != nil {
		return Lease{}, err
	}
	req.body = fmt.Appendf(nil, `{"token":%d,"ttl_seconds":%g}`, token, ttl.Seconds())
	return c.renew(ctx, req)
}

func (c *Client) renew(ctx context.Context, req request) (Lease, error) {
	return retry(ctx, c, func(replica int32, timeout time.Duration) (Lease, error) {
		return c.fetchLease(ctx, replica, req, timeout)
	})
}

// renewal names no TTL, because somebody may have lengthened the lease.
func renewal(name string, token int64) (request, error) {
	path, err := lockPath(name)
	return request{method: http.MethodPost, target: path, body: fmt.Appendf(nil, `{"token":%d}`, token)}, err
}
